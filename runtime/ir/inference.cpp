#include "ir/inference.hpp"

#include "ir/lowering.hpp"

namespace oarlock::ir {
namespace {

constexpr size_t kMaxResults = 1 << 20;
constexpr size_t kPeekedBytes = 1024;

struct Query : oar_shape_query {
  static InferredResult& result(oar_shape_query* query, size_t index) {
    require(index < kMaxResults, "has more results than the limit of ", kMaxResults);
    std::vector<InferredResult>& all = static_cast<Query*>(query)->results;
    if (index >= all.size()) all.resize(index + 1);
    return all[index];
  }

  std::vector<InferredResult> results;
};

oar_error* set_shape(oar_shape_query* query, size_t index, oar_dtype dtype, oar_ints dims) {
  return guard([&] {
    Query::result(query, index).type =
        query->op->context->tensor_type(from_abi(dtype), from_abi(dims));
  });
}

oar_error* set_type(oar_shape_query* query, size_t index, const Type* type) {
  return guard([&] { Query::result(query, index).type = type; });
}

oar_error* set_known(oar_shape_query* query, size_t index, oar_ints elements) {
  return guard([&] {
    InferredResult& result = Query::result(query, index);
    require(result.type && element_count(result.type->dims) == static_cast<int64_t>(elements.size),
            "the shape rule gave elements that do not fit the result");
    result.known.assign(elements.data, elements.data + elements.size);
  });
}

oar_tensor describe_operand(const Value* value) {
  if (!value) return {};
  if (value->constant) return *value->constant.tensor().abi();
  const Type& type = *value->type;
  return {nullptr,
          {OAR_DEVICE_HOST, 0},
          static_cast<int32_t>(type.dims.size()),
          type.is_tensor() ? type.info.dtype : to_abi(DType::kHandle),
          type.dims.data(),
          type.dims.data()};
}

// Lowers a copy of `op` in a block of its own, and keeps only what that tells of the results.
void infer_by_lowering(Builder& builder, Operation& op) {
  Program& program = builder.program;
  const Program::Mark mark = program.mark();
  Operation& holder = *program.new_op();
  program.new_block()->insert(&holder, nullptr);
  Block& scratch = *holder.regions.emplace_back(program.new_block());
  ValueMap values;
  Builder trial(program, builder.environment);
  trial.trial = program.clone(op, values);
  scratch.insert(trial.trial, nullptr);
  trial.point = {&scratch, trial.trial};
  trial.lowering_depth = next_lowering_depth(op);

  oar_error* error = op.record->def.lower(op.record->def.data, &trial, trial.trial);
  std::vector<Value> found;
  for (const Value* value : trial.trial_results.value_or(std::vector<Value*>())) {
    found.push_back(
        value ? Value{.type = value->type, .known = value->known, .constant = value->constant}
              : Value{.type = unavailable_type(*op.context)});
  }
  trial.erase(holder);
  program.forget_since(mark);
  check(error);
  require(trial.trial_results.has_value(), "its result types must be given");
  for (Value& value : found) {
    Value* result = program.add_result(op, value.type);
    result->known = std::move(value.known);
    if (value.constant && value.constant.tensor().bytes() <= kPeekedBytes)
      result->constant = value.constant;
  }
  const Signature& signature = op.record->signature;
  while (op.results.size() + (signature.last_result_repeats ? 1 : 0) < signature.results.size()) {
    program.add_result(op, unavailable_type(*op.context));
  }
}

}  // namespace

std::vector<InferredResult> apply_shape_rule(const Operation& op) {
  ShortList<oar_tensor, 8> operands;
  ShortList<oar_ints, 8> known;
  for (const Value* operand : op.operands) {
    operands.push_back(describe_operand(operand));
    known.push_back(operand ? to_abi(Ints(operand->known)) : oar_ints{});
  }
  Query query{{sizeof(oar_shape_query), &op, operands.data(), operands.size(), known.data(),
               set_shape, set_type, set_known}};
  check(op.record->def.shape_rule(op.record->def.data, &query));
  for (const InferredResult& result : query.results) {
    require(result.type, "the shape rule left a result without a type");
  }
  return std::move(query.results);
}

void infer_new_results(Builder& builder, Operation& op) {
  if (!op.record) unsupported("no loaded plugin defines this operator");
  const Signature& signature = op.record->signature;
  if (op.record->def.shape_rule) {
    for (InferredResult& result : apply_shape_rule(op)) {
      builder.program.add_result(op, result.type)->known = std::move(result.known);
    }
  } else if (op.record == builtin().get_parameter) {
    const Parameter* parameter = builder.program.parameter(op.attr("name")->string());
    require(parameter, "there is no parameter '", op.attr("name")->string(), "'");
    builder.program.add_result(op, parameter->type);
  } else if (!signature.results.empty()) {
    require(op.record->def.lower, "its result types must be given");
    infer_by_lowering(builder, op);
  }
  signature.check_result_count(op.results.size());
}

void peek_at_parameter(Builder& builder, Operation& get_parameter) {
  const Parameter* parameter = builder.program.parameter(get_parameter.attr("name")->string());
  if (!parameter || !parameter->bytes || parameter->bytes.tensor().bytes() > kPeekedBytes) return;
  Value& result = *get_parameter.results[0];
  Variable variable;
  // A parameter that cannot be converted is reported when a session needs it.
  base_api.error_free(guard([&] { variable = builder.environment.load_parameter(*parameter); }));
  if (variable && variable.is_tensor() &&
      result.type->admits(variable.tensor().dtype(), variable.tensor().dims())) {
    result.set_constant(std::move(variable));
  }
}

}  // namespace oarlock::ir
