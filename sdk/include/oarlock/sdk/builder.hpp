// Creating and rewriting operations.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "oarlock/sdk/context.hpp"

namespace oarlock::sdk {

// Operands as a braced list, a vector or a span. Only for a function's parameter: it borrows them.
class ValueList : public std::span<const Value> {
 public:
  ValueList() = default;
  ValueList(std::initializer_list<Value> values) : span(values.begin(), values.size()) {}
  ValueList(const Values& values) : span(values) {}
  ValueList(std::span<const Value> values) : span(values) {}
  oar_value* const* abi() const { return reinterpret_cast<oar_value* const*>(data()); }
};

class Builder : public Context {
 public:
  using Pattern = std::function<void(Builder&, Op)>;

  struct InsertionPoint {
    Block block;
    Op before;
  };

  explicit Builder(oar_builder* abi)
      : Context(host->ir->program_context(host->ir->builder_program(abi))), abi_(abi) {}

  oar_builder* abi() const { return abi_; }
  Program program() const { return host->ir->builder_program(abi_); }
  Options options() const { return host->ir->builder_options(abi_); }
  // Whether the backend that the program is being compiled for has this OAR_TARGET_ flag.
  bool target_has(uint32_t flag) const {
    const oar_target* target = host->ir->builder_target(abi_);
    return target && (target->flags & flag) != 0;
  }

  InsertionPoint insertion_point() const {
    oar_op* before = nullptr;
    oar_block* block = host->ir->insertion_point(abi_, &before);
    return {block, before};
  }
  void insert_at(InsertionPoint point) {
    host->ir->set_insertion_point(abi_, point.block.abi(), point.before.abi());
  }
  void insert_before(Op op) { insert_at({op.block(), op}); }
  void insert_after(Op op) { insert_at({op.block(), op.next()}); }
  void insert_at_end(Block block) { insert_at({block, {}}); }
  void set_location(std::string_view location) {
    check(host->ir->set_location(abi_, to_abi(location)));
  }

  // Creates an operation and gives its first result: b("tensor.add", {x, y}).
  Value operator()(std::string_view name, ValueList operands, const Attrs& attrs = {}) {
    return create(name, operands, attrs).result();
  }
  Op create(std::string_view name, ValueList operands, const Attrs& attrs = {},
            const std::vector<Block>& regions = {}) {
    return create_op(name, operands, attrs, nullptr, regions);
  }
  // Believes the given result types. For readers, whose operators may be unknown.
  Op create_typed(std::string_view name, ValueList operands, const Attrs& attrs,
                  const std::vector<Type>& result_types, const std::vector<Block>& regions = {}) {
    return create_op(name, operands, attrs, &result_types, regions);
  }

  Value constant(const Variable& tensor) {
    oar_value* value = nullptr;
    check(host->ir->create_constant(abi_, tensor.abi(), &value));
    return value;
  }
  // A 1-D i64 constant.
  Value ints(Ints values) {
    const auto count = static_cast<int64_t>(values.size());
    return constant(Variable::copy_of(DType::kI64, {count}, values.data()));
  }
  Value ints(std::initializer_list<int64_t> values) {
    return ints(Ints(values.begin(), values.size()));
  }
  // A 0-d constant of any real dtype. An integer dtype saturates.
  Value scalar(DType dtype, double value) {
    if (is_integer(dtype)) {
      const int magnitude_bits = to_abi(dtype).bits - (to_abi(dtype).code == OAR_INT ? 1 : 0);
      const uint64_t highest = ~uint64_t{0} >> (64 - magnitude_bits);
      const int64_t lowest = to_abi(dtype).code == OAR_INT ? static_cast<int64_t>(~highest) : 0;
      uint64_t bits = 0;
      if (value >= static_cast<double>(highest)) {
        bits = highest;
      } else if (value <= static_cast<double>(lowest)) {
        bits = lowest;
      } else if (value > 0) {
        bits = static_cast<uint64_t>(value);
      } else if (value < 0) {
        bits = static_cast<int64_t>(value);
      }
      return scalar_bits(dtype, bits);
    }
    const auto narrow = static_cast<float>(value);
    switch (dtype) {
      case DType::kF64:
        return scalar_bits(dtype, std::bit_cast<uint64_t>(value));
      case DType::kF32:
        return scalar_bits(dtype, std::bit_cast<uint32_t>(narrow));
      case DType::kF16:
        return scalar_bits(dtype, float_to_f16(narrow));
      case DType::kBF16:
        return scalar_bits(dtype, float_to_bf16(narrow));
      case DType::kBool:
        return scalar_bits(dtype, value != 0 ? 1 : 0);
      default:
        unsupported("constants of ", dtype, " are not supported");
    }
  }

  // The memory of a float constant that has one use and shares it with nothing, which a rewrite of
  // that use may edit in place. Otherwise false.
  Tensor writable(Value value) {
    oar_variable* variable = host->ir->value_constant(value.abi());
    const bool alone = variable && is_float(value.dtype()) && value.use_count() == 1 &&
                       host->base->variable_is_exclusive(variable);
    return alone ? host->base->variable_tensor(variable) : nullptr;
  }

  Block new_region(const std::vector<Type>& argument_types = {}) {
    oar_block* block = nullptr;
    check(host->ir->new_region(abi_, &block));
    for (const Type type : argument_types) add_argument(block, type);
    return block;
  }
  Block take_region(Op op, size_t index) {
    oar_block* block = nullptr;
    check(host->ir->take_region(abi_, op.abi(), index, &block));
    return block;
  }
  Value add_argument(Block block, Type type) {
    oar_value* value = nullptr;
    check(host->ir->add_argument(abi_, block.abi(), type.abi(), &value));
    return value;
  }

  // See oar_ir_api for what each of these does.
  void replace(Op op, ValueList values) {
    check(host->ir->replace_op(abi_, op.abi(), values.abi(), values.size()));
  }
  void replace(Op op, Value value) { replace(op, ValueList(std::span(&value, 1))); }
  void replace(Op op, std::initializer_list<Value> values) { replace(op, ValueList(values)); }
  void replace_uses(Value value, Value replacement) {
    check(host->ir->replace_uses(abi_, value.abi(), replacement.abi()));
  }
  void erase(Op op) { check(host->ir->erase(abi_, op.abi())); }
  void move_here(Op op) { check(host->ir->move(abi_, op.abi())); }
  void set_operands(Op op, ValueList values) {
    check(host->ir->set_operands(abi_, op.abi(), values.abi(), values.size()));
  }
  void set_operand(Op op, size_t index, Value value) {
    Values operands(op.operands().begin(), op.operands().end());
    operands.at(index) = value;
    set_operands(op, operands);
  }
  void set_attr(Op op, std::string_view name, const AttrValue& value) {
    const oar_named_attr named{to_abi(name), attr(value).abi()};
    check(host->ir->set_attr(abi_, op.abi(), &named));
  }
  void set_type(Value value, Type type) {
    check(host->ir->set_type(abi_, value.abi(), type.abi()));
  }
  void set_parameter(std::string_view name, const Parameter& parameter) {
    check(
        host->ir->set_parameter(abi_, to_abi(name), {parameter.type.abi(), parameter.bytes.abi()}));
  }
  void set_program_attr(std::string_view name, const AttrValue& value) {
    const oar_named_attr named{to_abi(name), attr(value).abi()};
    check(host->ir->set_program_attr(abi_, &named));
  }

  void apply_patterns(Pattern pattern) {
    const auto call = [](void* data, oar_builder* abi, oar_op* op) {
      return guard([&] {
        Builder builder(abi);
        (*static_cast<Pattern*>(data))(builder, op);
      });
    };
    check(host->ir->apply_patterns(abi_, call, &pattern));
  }
  void simplify(Op op) { check(host->ir->simplify(abi_, op.abi())); }
  void decompose(Op op) { check(host->ir->decompose(abi_, op.abi())); }
  void lower_block(Block block) { check(host->ir->lower_block(abi_, block.abi())); }
  std::vector<Variable> evaluate(Op op) {
    std::vector<Variable> results(op.results().size());
    check(host->ir->evaluate(abi_, op.abi(), reinterpret_cast<oar_variable**>(results.data())));
    return results;
  }
  void run_pass(std::string_view name) { check(host->ir->run_pass(abi_, to_abi(name))); }

 private:
  Value scalar_bits(DType dtype, uint64_t bits) {
    static_assert(std::endian::native == std::endian::little);
    return constant(Variable::copy_of(dtype, {}, &bits));
  }

  [[gnu::noinline]] Op create_op(std::string_view name, ValueList operands, const Attrs& attrs,
                                 const std::vector<Type>* types,
                                 const std::vector<Block>& regions) {
    std::vector<oar_named_attr> named;
    named.reserve(attrs.size());
    for (const NamedAttr& entry : attrs) {
      if (const Attr value = attr(entry.value)) named.push_back({to_abi(entry.name), value.abi()});
    }
    const oar_op_desc desc{
        sizeof desc,
        to_abi(name),
        operands.abi(),
        operands.size(),
        named.data(),
        named.size(),
        types != nullptr,
        types ? reinterpret_cast<const oar_type* const*>(types->data()) : nullptr,
        types ? types->size() : 0,
        reinterpret_cast<oar_block* const*>(regions.data()),
        regions.size()};
    oar_op* op = nullptr;
    check(host->ir->create(abi_, &desc, &op));
    return op;
  }

  oar_builder* abi_;
};

}  // namespace oarlock::sdk
