// Finding the compiled function for a call. The first shapes that an operator sees get a function
// of their own. Later ones share a function in which the dimensions that have varied are dynamic,
// until they have come often enough to be worth compiling for.

#include "api/eager/call.hpp"

#include <cctype>

#include "api/bridge.hpp"
#include "api/eager/call_key.hpp"
#include "api/eager/function.hpp"
#include "api/eager/recent_map.hpp"
#include "api/eager/recorder.hpp"
#include "api/eager/tracing.hpp"
#include "api/fork_delay.hpp"
#include "exec/workers.hpp"
#include "oarlock/eager.hpp"
#include "plugin/loader.hpp"

namespace oarlock {
namespace api {
namespace {

constexpr size_t kUsesBeforeCompiling = 24;
constexpr size_t kMaxCountedShapes = 128;

// The calls that differ only in sizes.
struct Family {
  std::mutex mutex;
  Shape dims;  // Of all inputs in a row; unknown where they have varied.
  std::shared_ptr<Function> shared;
  bool needs_fixed_sizes = false;
  std::unordered_map<size_t, size_t> uses;  // By the hash of a call's exact key.
};

struct Cache {
  const uint32_t generation = exec::fork_generation();
  RecentMap<Function, 1024> exact;
  RecentMap<Family, 512> families;
};

std::string node_name_of(const Operator& op) {
  if (!op.node.empty()) return std::string(op.node == Operator::kNoGradient ? "" : op.node);
  std::string name;
  bool starts_word = true;
  for (const char letter : op.name.substr(op.name.find('.') + 1)) {
    if (letter != '_') name += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    starts_word = letter == '_';
  }
  return name + "GradNode";
}

// A call as a program. Its inputs are the call's tensors, and in a shared one then its sizes.
class CallRecorder final : public Recorder {
 public:
  CallRecorder(const Call& call, Ints dims, bool is_shared) : call_(call), is_shared_(is_shared) {
    for (const Argument& argument : call.arguments) {
      for (const Tensor& tensor : argument.tensors) {
        // Paddle's nodes have no edge for positions, labels and masks either.
        add_input(tensor.dtype(), dims.first(tensor.ndim()),
                  argument.kind == Argument::kLiteral || !is_float(tensor.dtype()));
        dims = dims.subspan(tensor.ndim());
      }
    }
  }

  std::shared_ptr<Function> make_function() {
    const ForkDelay delay;
    size_t count = 0;
    for (ir::Value* result : record(call_)) output(cat("y", count++), result);
    return std::make_shared<Function>(finish(),
                                      FunctionOptions{.node_name = node_name_of(call_.op),
                                                      .results_may_share = call_.op.shares_elements,
                                                      .is_literal = is_literal_});
  }

 private:
  ir::Value* add_input(DType dtype, Ints shape, bool is_literal) {
    is_literal_.push_back(is_literal);
    return inputs_.emplace_back(input(cat("x", inputs_.size()), dtype, shape));
  }

  ir::Value* value_of(const Tensor& /*tensor*/) override { return inputs_[used_count_++]; }
  ir::Value* value_of_sizes(Ints sizes) override {
    return is_shared_ ? add_input(DType::kI64, Shape{std::ssize(sizes)}, true) : integers(sizes);
  }

  const Call& call_;
  const bool is_shared_;
  std::vector<ir::Value*> inputs_;
  std::vector<bool> is_literal_;
  size_t used_count_ = 0;
};

Shape dims_of(const Inputs& inputs) {
  Shape dims;
  for (const Tensor* input : inputs)
    dims.insert(dims.end(), input->shape().begin(), input->shape().end());
  return dims;
}

// Whether the call should get a function of its own. If not, the family's dimensions now admit it.
bool deserves_own_function(Family& family, const CallKey& key, const Shape& dims) {
  const std::lock_guard lock(family.mutex);
  if (family.uses.size() > kMaxCountedShapes) family.uses.clear();
  if (family.needs_fixed_sizes ||
      ++family.uses[std::hash<std::string_view>()(key.bytes())] > kUsesBeforeCompiling) {
    return true;
  }
  for (size_t i = 0; i < dims.size(); ++i) {
    if (family.dims[i] == dims[i] || family.dims[i] == ir::kUnknownDim) continue;
    family.dims[i] = ir::kUnknownDim;
    family.shared = nullptr;
  }
  return false;
}

// Null if the operator's lowering needs to know the sizes.
std::shared_ptr<Function> shared_function(Family& family, const Call& call) {
  std::unique_lock lock(family.mutex);
  if (family.shared) return family.shared;
  const Shape dims = family.dims;
  lock.unlock();
  std::shared_ptr<Function> function;
  try {
    function = CallRecorder(call, dims, true).make_function();
  } catch (const sdk::Error&) {
    return nullptr;
  }
  lock.lock();
  if (family.dims == dims) family.shared = function;
  return function;
}

std::optional<TensorList> call_shared(Family& family, const Call& call, Inputs inputs,
                                      const Tensor* known_result) {
  std::vector<Tensor> sizes;
  for (const Argument& argument : call.arguments) {
    if (argument.kind == Argument::kSizes)
      sizes.push_back(
          oarlock::to_tensor(Shape(argument.integers.begin(), argument.integers.end())));
  }
  for (const Tensor& list : sizes) inputs.push_back(&list);
  const std::shared_ptr<Function> function = shared_function(family, call);
  if (function && function->can_call(inputs)) return function->call(inputs, known_result);
  const std::lock_guard lock(family.mutex);
  family.needs_fixed_sizes = true;
  return std::nullopt;
}

TensorList call_new_shapes(Cache& cache, const Call& call, const CallKey& key, const Inputs& inputs,
                           const Tensor* known_result) {
  const CallKey family_key(call, false);
  const Shape dims = dims_of(inputs);
  std::shared_ptr<Family> family = cache.families.find(family_key.bytes());
  if (family && !deserves_own_function(*family, key, dims)) {
    if (auto results = call_shared(*family, call, inputs, known_result)) return std::move(*results);
  }
  const std::shared_ptr<Function> function =
      translate_errors([&] { return CallRecorder(call, dims, false).make_function(); });
  cache.exact.insert(key.bytes(), function);
  if (!family) {
    family = std::make_shared<Family>();
    family->dims = dims;
    cache.families.insert(family_key.bytes(), std::move(family));
  }
  return function->call(inputs, known_result);
}

}  // namespace

TensorList dispatch(const Call& call, const Tensor* known_result) {
  Inputs inputs;
  for (const Argument& argument : call.arguments) {
    for (const Tensor& tensor : argument.tensors) {
      if (is_recorded(tensor)) return record_in_trace(call);
      inputs.push_back(&tensor);
    }
  }
  static std::atomic<Cache*> current;
  Cache& cache = exec::of_this_process(current);
  const CallKey key(call, true);
  if (const auto function = cache.exact.find(key.bytes()))
    return function->call(inputs, known_result);
  return call_new_shapes(cache, call, key, inputs, known_result);
}

Tensor call(const Operator& op, std::initializer_list<Argument> arguments,
            std::initializer_list<Attribute> attributes) {
  return std::move(call_all(op, arguments, attributes)[0]);
}

}  // namespace api

std::vector<Tensor> call_operator(std::string_view name, const std::vector<Tensor>& operands,
                                  const std::map<std::string, AttributeValue>& attributes) {
  const ir::OpRecord* record = api::translate_errors([&] {
    const api::ForkDelay delay;
    plugin::load_default_plugins();
    return ir::find_op(name);
  });
  if (!record) throw Error(ErrorCode::kNotFound, cat("no loaded plugin defines '", name, "'"));
  api::expect(ir::dialect_of(name) != "builtin", name,
              " is part of programs, and cannot be called");
  const std::vector<api::Argument> arguments(operands.begin(), operands.end());
  std::vector<api::Attribute> listed;
  for (const auto& entry : attributes)
    std::visit([&](const auto& value) { listed.emplace_back(entry.first, value); }, entry.second);
  const api::Operator op{
      .name = name, .result_count = api::Operator::kAllResults, .record = record};
  const api::TensorList results = api::dispatch({op, arguments, listed});
  return {results.begin(), results.end()};
}

}  // namespace oarlock
