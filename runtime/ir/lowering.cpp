#include "ir/lowering.hpp"

#include <unordered_map>

namespace oarlock::ir {
namespace {

constexpr int kMaxLoweringDepth = 32;

void reduce_to_tensor_type(Builder& builder, Value& value) {
  if (!value.type->is_tensor() || value.type->info.kind == OAR_TYPE_TENSOR) return;
  builder.set_type(value,
                   builder.program.context->tensor_type(value.type->dtype(), value.type->dims));
}

Value* load_constant(Builder& builder, const Operation& get_parameter) {
  const std::string_view name = get_parameter.attr("name")->string();
  return with_context(
      [&] { return cat("parameter '", name, "'"); },
      [&] {
        Variable variable = builder.environment.load_parameter(*builder.program.parameter(name));
        const Type& declared = *get_parameter.results[0]->type;
        require(declared.admits(variable.tensor().dtype(), variable.tensor().dims()), "it holds ",
                variable.tensor(), ", but the program expects ", declared.text);
        builder.point = {builder.program.body, builder.program.body->first};
        builder.location = name;
        return builder.create_constant(std::move(variable));
      });
}

}  // namespace

void bind_parameters_and_inputs(Builder& builder) {
  Program& program = builder.program;
  std::unordered_map<std::string_view, Value*> current;
  program.body->walk([&](Operation& op) {
    if (op.record == builtin().set_parameter) {
      if (op.block != program.body) unsupported(op.describe(), " is not supported inside a region");
      current[op.attr("name")->string()] = op.operands[0];
      builder.erase(op);
    } else if (op.record == builtin().get_parameter && op.results[0]->uses.empty()) {
      builder.erase(op);
    } else if (op.record == builtin().get_parameter) {
      Value*& value = current[op.attr("name")->string()];
      if (!value) value = load_constant(builder, op);
      builder.replace(op, {&value, 1});
    } else if (op.record == builtin().input && op.attr("loose")->integer() != 0) {
      const Type& type = *op.results[0]->type;
      const Type* loose =
          program.context->tensor_type(type.dtype(), Dims::filled(type.dims.size(), kUnknownDim));
      if (type.info.kind == OAR_TYPE_DIALECT) {
        std::vector<const Attribute*> parameters = type.parameters;
        parameters[0] = program.context->attr({OAR_ATTR_TYPE, &loose});
        loose = program.context->dialect_type(type.name, parameters);
      }
      builder.set_type(*op.results[0], loose);
    }
  });
  program.clear_parameters();
  builder.point = {program.body, nullptr};
  builder.location = {};
}

bool decompose(Builder& builder, Operation& op) {
  if (!op.record || !op.record->def.lower) return false;
  const int outer_depth = std::exchange(builder.lowering_depth, next_lowering_depth(op));
  // Errors in what it becomes should still name the operator that the model has.
  const oar_rewrite_fn lower = [](void* /*data*/, Builder* placed, Operation* lowered) {
    if (placed->location.empty() && lowered->record->is_source) placed->location = lowered->name();
    return lowered->record->def.lower(lowered->record->def.data, placed, lowered);
  };
  oar_error* error = guard([&] { builder.rewrite(op, lower, nullptr); });
  builder.lowering_depth = outer_depth;
  check(error);
  return op.info.is_erased != 0;
}

void lower_block(Builder& builder, Block& block) {
  for (Value* argument : block.arguments) reduce_to_tensor_type(builder, *argument);
  for (Operation* op = block.first; op;) {
    Operation* done = op->previous;
    if (op->record && op->record->is_source && decompose(builder, *op)) {
      while (done && done->info.is_erased) done = done->previous;
      op = done ? done->next : block.first;
      continue;
    }
    for (Region* region : op->regions) lower_block(builder, *region);
    if (op->record == builtin().input) reduce_to_tensor_type(builder, *op->results[0]);
    builder.refresh(*op);
    op = op->next;
  }
}

int next_lowering_depth(const Operation& op) {
  if (op.lowering_depth >= kMaxLoweringDepth + kMaxNesting) {
    raise(OAR_ERROR_INTERNAL, cat("the lowering of ", op.name(), " never ends"));
  }
  return op.lowering_depth + 1;
}

const Type* unavailable_type(Context& context) {
  return context.dialect_type("builtin.unavailable", {});
}

}  // namespace oarlock::ir
