#include "ir/lowering.hpp"

#include <ranges>
#include <unordered_map>
#include <unordered_set>

namespace oarlock::ir {
namespace {

constexpr int kMaxLoweringDepth = 32;

void reduce_to_tensor_type(Builder& builder, Value& value) {
  if (!value.type->is_tensor() || value.type->info.kind == OAR_TYPE_TENSOR) return;
  builder.set_type(value,
                   builder.program.context->tensor_type(value.type->dtype(), value.type->dims));
}

Value* load_constant(Builder& builder, const Operation& get_parameter, InsertionPoint point) {
  const std::string_view name = get_parameter.attr("name")->string();
  return with_context(
      [&] { return cat("parameter '", name, "'"); },
      [&] {
        Variable variable = builder.environment.load_parameter(*builder.program.parameter(name));
        const Type& declared = *get_parameter.results[0]->type;
        require(declared.admits(variable.tensor().dtype(), variable.tensor().dims()), "it holds ",
                variable.tensor(), ", but the program expects ", declared.text);
        builder.point = point;
        builder.location = name;
        return builder.create_constant(std::move(variable));
      });
}

bool is_isolated(const Block& block) {
  const Operation* outer = block.parent;
  return outer && ((outer->info.traits & OAR_TRAIT_ISOLATED) || is_isolated(*outer->block));
}

void set_dims(Builder& builder, Value& value, Ints dims) {
  Context& context = *builder.program.context;
  const Type* type = context.tensor_type(value.type->dtype(), dims);
  if (value.type->info.kind == OAR_TYPE_DIALECT) {
    std::vector<const Attribute*> parameters = value.type->parameters;
    parameters[0] = context.attr({OAR_ATTR_TYPE, &type});
    type = context.dialect_type(value.type->name, parameters);
  }
  builder.set_type(value, type);
}

}  // namespace

void pin_input_shapes(Builder& builder, const InputShapes& shapes) {
  if (shapes.empty()) return;
  std::map<std::string_view, Operation*> inputs;
  for (Operation* op = builder.program.body->first; op; op = op->next) {
    if (op->record == builtin().input) inputs[op->attr("name")->string()] = op;
  }
  for (const auto& [name, shape] : shapes) {
    if (!inputs.contains(name)) {
      fail("the model has no input '", name, "'; its inputs are ",
           comma_separated(std::views::keys(inputs)));
    }
    Operation& input = *inputs[name];
    const Type& type = *input.results[0]->type;
    const bool binds = input.attr("loose")->integer() == 0;
    Dims dims(shape);
    for (size_t axis = 0; binds && axis < std::min(dims.size(), type.dims.size()); ++axis) {
      if (dims[axis] == kUnknownDim) dims[axis] = type.dims[axis];
    }
    require(binds ? type.admits(type.dtype(), dims) : dims.size() == type.dims.size(), "input '",
            name, "' is ", AsShape{type.dims}, " and cannot have the shape ", AsShape{shape});
    const int64_t no = 0;
    builder.set_attr(input, {to_abi("loose"), builder.program.context->attr({OAR_ATTR_BOOL, &no})});
    set_dims(builder, *input.results[0], dims);
  }
}

void bind_parameters_and_inputs(Builder& builder) {
  Program& program = builder.program;
  std::unordered_map<std::string_view, Value*> current;
  std::unordered_set<std::string_view> written;
  for (const Operation* op = program.body->first; op; op = op->next) {
    if (op->record == builtin().set_parameter) written.insert(op->attr("name")->string());
  }
  program.body->walk([&](Operation& op) {
    if (op.record == builtin().set_parameter) {
      if (op.block != program.body) unsupported(op.describe(), " is not supported inside a region");
      current[op.attr("name")->string()] = op.operands[0];
      builder.erase(op);
    } else if (op.record == builtin().get_parameter && op.results[0]->uses.empty()) {
      builder.erase(op);
    } else if (op.record == builtin().get_parameter) {
      const std::string_view name = op.attr("name")->string();
      Value* value = current[name];
      if (is_isolated(*op.block)) {
        // A function runs where it is called, which may be before or after the write.
        if (written.contains(name))
          unsupported("the parameter '", name, "' is written, so no isolated region may read it");
        value = load_constant(builder, op, {op.block, &op});
      } else if (!value) {
        value = current[name] = load_constant(builder, op, {program.body, program.body->first});
      }
      builder.replace(op, {&value, 1});
    } else if (op.record == builtin().input && op.attr("loose")->integer() != 0) {
      set_dims(builder, *op.results[0],
               Dims::filled(op.results[0]->type->dims.size(), kUnknownDim));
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
  if (op.lowering_depth >= kMaxLoweringDepth + kMaxNesting)
    raise(OAR_ERROR_INTERNAL, cat("the lowering of ", op.name(), " never ends"));
  return op.lowering_depth + 1;
}

const Type* unavailable_type(Context& context) {
  return context.dialect_type("builtin.unavailable", {});
}

}  // namespace oarlock::ir
