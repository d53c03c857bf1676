#include "rewriting.hpp"

#include <cmath>

namespace oarlock::passes {
namespace {

void append_nested(Block block, std::vector<Op>& ops) {
  for (Op op = block.first(); op; op = op.next()) {
    for (size_t i = 0; i < op.region_count(); ++i) {
      if (!op.has_trait(OAR_TRAIT_COMPILED_REGIONS)) append_nested(op.region(i), ops);
    }
    ops.push_back(op);
  }
}

std::vector<Op> producers_of_operands(Op op) {
  std::vector<Op> producers;
  for (const Value operand : op.operands()) {
    if (const Op producer = operand.producer()) producers.push_back(producer);
  }
  return producers;
}

bool is_unused(Op op) {
  return std::ranges::all_of(op.results(), [](Value result) { return result.use_count() == 0; });
}

void erase_unused(Builder& b, std::vector<Op> pending) {
  while (!pending.empty()) {
    const Op op = pending.back();
    pending.pop_back();
    if (op.is_erased() || !is_unused(op) || !is_removable(op)) continue;
    for (const Value operand : op.operands()) {
      if (const Op producer = operand.producer()) pending.push_back(producer);
    }
    b.erase(op);
  }
}

bool is_in_compiled_region(Op op) {
  for (Op outer = op.block().parent(); outer; outer = outer.block().parent()) {
    if (outer.has_trait(OAR_TRAIT_COMPILED_REGIONS)) return true;
  }
  return false;
}

void replace_by_failure(Builder& b, Op op, std::string_view message) {
  std::vector<Type> types;
  for (const Value result : op.results()) types.push_back(result.type());
  b.insert_before(op);
  b.replace(op, b.create_typed("builtin.fail", {}, {{"message", message}}, types).results());
}

}  // namespace

void rewrite_everywhere(Builder& builder, bool (*pattern)(Builder&, Op)) {
  builder.apply_patterns([pattern](Builder& b, Op op) {
    if (is_in_compiled_region(op)) return;
    try {
      pattern(b, op);
    } catch (const Error& error) {
      // A rewrite can bring together sizes that clash, in a region that no run need enter.
      if (error.code() != OAR_ERROR_INVALID || op.is_erased() || !op.block().parent()) throw;
      replace_by_failure(b, op, error.what());
    }
  });
}

std::vector<Op> nested_ops(Block block) {
  std::vector<Op> ops;
  append_nested(block, ops);
  return ops;
}

bool is_removable(Op op) {
  if (!op.has_trait(OAR_TRAIT_PURE) && !op.has_trait(OAR_TRAIT_RANDOM)) return false;
  if (op.results().empty() || op.is("builtin.input")) return false;
  for (size_t i = 0; i < op.region_count(); ++i) {
    for (Op inner = op.region(i).first(); inner; inner = inner.next()) {
      if (!inner.is("builtin.yield") && !is_removable(inner)) return false;
    }
  }
  return true;
}

void erase_if_unused(Builder& b, Op op) {
  if (op) erase_unused(b, {op});
}

void replace(Builder& b, Op op, Value value) {
  std::vector<Op> producers = producers_of_operands(op);
  b.replace(op, value);
  erase_unused(b, std::move(producers));
}

void set_operands(Builder& b, Op op, ValueList operands) {
  std::vector<Op> producers = producers_of_operands(op);
  b.set_operands(op, operands);
  erase_unused(b, std::move(producers));
}

Op clone(Builder& b, Op op, ValueList operands, const Attrs& changes) {
  Attrs attrs = attrs_of(op);
  attrs.insert(attrs.end(), changes.begin(), changes.end());
  b.set_location(op.location());
  return b.create(op.name(), operands, attrs);
}

Op sole_producer(Value value, std::string_view name) {
  return value && value.use_count() == 1 ? value.producer(name) : Op();
}

std::optional<double> scalar_of(Value value) {
  if (!value.is_constant() || !all_equal(value.dims(), 1)) return {};
  const DType dtype = value.dtype();
  if (!is_float(dtype) && !is_integer(dtype) && dtype != DType::kBool) return {};
  return value.constant().tensor().element<double>(0);
}

std::optional<Dims> ints_of(Value value) {
  if (!value.is_constant() || !is_integer(value.dtype())) return {};
  if (element_count(value.dims()) > static_cast<int64_t>(Dims::kCapacity)) return {};
  return value.constant().tensor().ints();
}

bool is_close(double value, double wanted) {
  return std::abs(value - wanted) <= 1e-6 * std::abs(wanted);
}

}  // namespace oarlock::passes
