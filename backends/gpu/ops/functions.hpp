// Elementwise operations as the attributes of fused operators. A step of a formula reads
// ("clamp", [2], [0.0, 6.0]): a function, the values that it takes, and its parameters. Values are
// numbered: the inputs first, and then the result of each step. An activation takes no list.
#pragma once

#include <optional>
#include <vector>

#include "device/elementwise.hpp"
#include "oarlock/sdk/builder.hpp"

namespace oarlock::gpu {

struct Function {
  std::string_view name;
  Opcode opcode;
  size_t arity = 1;
  std::string_view parameters[2];  // The operator's float attributes.
  const char* division_fault = nullptr;
};

struct Step {
  const Function* function;
  sdk::Dims operands;
  std::vector<double> parameters;

  bool is_activation() const { return function->opcode <= kLastActivation; }
};

// The functions that are `tensor` operators of the same name.
std::span<const Function> operator_functions();

// Empty if no function does what the operation does. Its operands are values 0, 1 and 2.
std::optional<Step> step_of(sdk::Op op);

sdk::Attr step_attr(sdk::Context context, const Step& step);
Step parse_step(sdk::Attr attr);
// The identity for a null attribute.
Activation parse_activation(sdk::Attr attr);

// These make the `tensor` operation again. A null attribute gives `x`.
sdk::Value emit_step(sdk::Builder& builder, const Step& step, sdk::ValueList values);
sdk::Value emit_activation(sdk::Builder& builder, sdk::Attr attr, sdk::Value x,
                           sdk::Value slope = {});

// Empty if there are more inputs, steps or live values than a formula holds.
std::optional<Formula> compile_formula(size_t input_count, std::span<const Step> steps);

}  // namespace oarlock::gpu
