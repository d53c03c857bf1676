#include "lowering/folding.hpp"

#include <algorithm>
#include <optional>

namespace oarlock::onnx {
namespace {

using namespace sdk;

bool is_short(Value value) {
  const int64_t count = element_count(value.dims());
  return value.type().is_tensor() && value.rank() <= 1 && count >= 0 &&
         count <= static_cast<int64_t>(Dims::kCapacity);
}

bool is_whole(Value value) {
  const DType dtype = value.dtype();
  return dtype == DType::kI64 || dtype == DType::kI32 || dtype == DType::kBool;
}

Variable store(Type type, const Dims& elements) {
  Variable stored = Variable::allocate(type.dtype(), type.dims());
  const size_t size = size_of(type.dtype());
  for (size_t i = 0; i < elements.size(); ++i) {
    const int64_t element = type.dtype() == DType::kBool ? elements[i] != 0 : elements[i];
    std::memcpy(stored.tensor().data<char>() + i * size, &element, size);
  }
  return stored;
}

Variable concatenate(Op op) {
  Variable joined = Variable::allocate(op.result().dtype(), op.result().dims());
  char* next = joined.tensor().data<char>();
  for (const Value part : op.operands()) {
    const Variable constant = part.constant();
    next = std::copy_n(constant.tensor().data<char>(), constant.tensor().bytes(), next);
  }
  return joined;
}

// Only what the shape rules of `tensor` do not follow by themselves.
std::optional<int64_t> element_of(Op op, int64_t index) {
  const auto at = [&](size_t operand) {
    const Variable constant = op.operand(operand).constant();
    return constant.tensor().element<int64_t>(constant.tensor().count() == 1 ? 0 : index);
  };
  const auto wrapped = [&](size_t operand) { return static_cast<uint64_t>(at(operand)); };
  const std::string_view name = op.name().substr(op.name().find('.') + 1);
  if (name == "equal") return at(0) == at(1);
  if (name == "less") return at(0) < at(1);
  if (name == "less_equal") return at(0) <= at(1);
  if (name == "and") return at(0) & at(1);
  if (name == "or") return at(0) | at(1);
  if (name == "not") return op.result().dtype() == DType::kBool ? at(0) ^ 1 : ~at(0);
  if (name == "select") return at(0) != 0 ? at(1) : at(2);
  if (name == "neg") return -wrapped(0);
  if (name == "abs") return at(0) < 0 ? -wrapped(0) : wrapped(0);
  if (name == "range") return wrapped(0) + index * wrapped(2);
  for (const char* copy : {"cast", "reshape", "squeeze", "unsqueeze", "broadcast"}) {
    if (name == copy) return at(0);
  }
  return std::nullopt;
}

}  // namespace

Variable fold(Op op) {
  const Value result = op.result();
  if (!is_short(result)) return {};
  const Ints known = result.known();
  if (!known.empty() && std::ranges::count(known, kUnknownElement) == 0) {
    return store(result.type(), known);
  }
  const auto is_given = [](Value operand) { return operand.is_constant() && is_short(operand); };
  if (!std::ranges::all_of(op.operands(), is_given)) return {};
  if (op.is("tensor.concat")) return concatenate(op);
  if (!is_whole(result) || !std::ranges::all_of(op.operands(), is_whole)) return {};
  Dims elements;
  for (int64_t index = 0; index < element_count(result.dims()); ++index) {
    const std::optional<int64_t> element = element_of(op, index);
    if (!element) return {};
    elements.push_back(*element);
  }
  return store(result.type(), elements);
}

}  // namespace oarlock::onnx
