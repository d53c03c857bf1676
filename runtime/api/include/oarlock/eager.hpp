// Calling any operator on tensors, tracing such calls into a program, and their threads.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "oarlock/program.hpp"

namespace oarlock {

struct AttributeValue
    : std::variant<bool, int64_t, double, std::string, Shape, std::vector<double>> {
  using variant::variant;
  AttributeValue(variant value) : variant(std::move(value)) {}
  // In libstdc++ 12, the variant's own copy constructor crashes if it runs out of memory.
  AttributeValue(const AttributeValue& other)
      : variant(std::visit([](const auto& value) { return variant(value); }, other)) {}
  AttributeValue(AttributeValue&&) = default;
  AttributeValue& operator=(const AttributeValue&) = default;
  AttributeValue& operator=(AttributeValue&&) = default;
};

// Runs an operator of any loaded plugin, named with its dialect, as in "tensor.add". It is
// differentiable if its record has a gradient or a lowering.
OARLOCK_API std::vector<Tensor> call_operator(
    std::string_view name, const std::vector<Tensor>& operands,
    const std::map<std::string, AttributeValue>& attributes = {});

// Calls `function` once, on tensors that have no elements, and gives what it did as a program. The
// other tensors that it used become parameters, with the values that they have now. Outputs without
// a name are "output_0", "output_1" and so on.
OARLOCK_API Program to_program(
    const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& function,
    const std::vector<TensorInfo>& inputs, const std::vector<std::string>& output_names = {});

// For all calls on tensors. By default, what affinity and the cgroup's quota allow.
OARLOCK_API int get_num_threads();
OARLOCK_API void set_num_threads(int count);

}  // namespace oarlock
