// The host's side of oar_ir_api.
#include "ir/lowering.hpp"
#include "ir/options.hpp"
#include "ir/patterns.hpp"
#include "plugin/host.hpp"

namespace oarlock::plugin {
namespace {

using namespace ir;

template <class T>
T& present(T* handle) {
  require(handle, "an operation, value or region is missing");
  return *handle;
}

Operation* create(Builder& builder, const oar_op_desc& desc) {
  OpDescription description{from_abi(desc.name),
                            {desc.operands, desc.operands + desc.operand_count},
                            {desc.attrs, desc.attrs + desc.attr_count},
                            std::nullopt,
                            {desc.regions, desc.regions + desc.region_count}};
  if (desc.has_result_types)
    description.result_types.emplace(desc.result_types, desc.result_types + desc.result_count);
  return builder.create(std::move(description));
}

Operation* skip_erased(Operation* op, Operation* Operation::* step) {
  while (op && op->info.is_erased) op = op->*step;
  return op;
}

}  // namespace

constinit const oar_ir_api ir_api{
    .struct_size = sizeof ir_api,

    .tensor_type =
        [](Context* context, oar_dtype dtype, oar_ints dims, const Type** out) {
          return guard([&] { *out = context->tensor_type(from_abi(dtype), from_abi(dims)); });
        },
    .list_type =
        [](Context* context, const Type* element, const Type** out) {
          return guard([&] { *out = context->list_type(element); });
        },
    .dialect_type =
        [](Context* context, oar_string name, const Attribute* const* parameters, size_t count,
           const Type** out) {
          return guard([&] { *out = context->dialect_type(from_abi(name), {parameters, count}); });
        },
    .type_info = [](const Type* type) { return &type->info; },
    .type_text = [](const Type* type) { return to_abi(std::string_view(type->text)); },
    .attr_new = [](Context* context, const oar_attr_info* info,
                   const Attribute** out) { return guard([&] { *out = context->attr(*info); }); },
    .attr_info = [](const Attribute* attr) { return &attr->info; },

    .value_type = [](const Value* value) { return value->type; },
    .value_producer =
        [](const Value* value, size_t* out_index) {
          if (out_index) *out_index = value->index;
          return value->producer;
        },
    .value_block = [](const Value* value) { return value->block(); },
    .value_use_count = [](const Value* value) { return value->uses.size(); },
    .value_user =
        [](const Value* value, size_t use, size_t* out_operand) {
          if (out_operand) *out_operand = value->uses[use].operand;
          return value->uses[use].user;
        },
    .value_constant = [](const Value* value) { return value->constant.abi(); },
    .value_known = [](const Value* value) { return to_abi(Ints(value->known)); },

    .op_signature =
        [](oar_string name) {
          const OpRecord* record = find_op(from_abi(name));
          return record ? record->signature_text.c_str() : nullptr;
        },
    .op_info = [](const Operation* op) { return &op->info; },
    .op_attr = [](const Operation* op, oar_string name) { return op->attr(from_abi(name)); },
    .op_context = [](const Operation* op) { return op->context; },
    .op_block = [](const Operation* op) { return op->block; },
    .op_next = [](const Operation* op) { return skip_erased(op->next, &Operation::next); },
    .op_previous =
        [](const Operation* op) { return skip_erased(op->previous, &Operation::previous); },
    .op_precedes = [](const Operation* op, const Operation* other) -> int32_t {
      return op->order < other->order;
    },

    .block_first = [](const Block* block) { return block->first; },
    .block_last = [](const Block* block) { return block->last; },
    .block_parent = [](const Block* block) { return block->parent; },
    .block_arguments =
        [](const Block* block, size_t* out_count) {
          *out_count = block->arguments.size();
          return block->arguments.data();
        },

    .program_context = [](const Program* program) { return program->context.get(); },
    .program_body = [](const Program* program) { return program->body; },
    .program_parameter_count = [](const Program* program) { return program->parameters().size(); },
    .program_parameter_name =
        [](const Program* program, size_t index) {
          return to_abi(program->parameters()[index].name);
        },
    .program_parameter =
        [](const Program* program, oar_string name) {
          const Parameter* found = program->parameter(from_abi(name));
          return found ? oar_parameter{found->type, found->bytes.abi()} : oar_parameter{};
        },
    .program_attr =
        [](const Program* program, oar_string name) {
          const auto found = program->attrs.find(from_abi(name));
          return found == program->attrs.end() ? nullptr : found->second;
        },

    .builder_program = [](const Builder* builder) { return &builder->program; },
    .builder_options = [](const Builder* builder) { return builder->environment.options(); },
    .option = [](const Options* options,
                 oar_string name) { return options ? options->find(from_abi(name)) : nullptr; },

    .set_insertion_point = [](Builder* builder, Block* block,
                              Operation* before) { builder->point = {block, before}; },
    .insertion_point =
        [](const Builder* builder, Operation** out_before) {
          *out_before = builder->point.before;
          return builder->point.block;
        },
    .set_location =
        [](Builder* builder, oar_string location) {
          return guard(
              [&] { builder->location = builder->program.context->intern(from_abi(location)); });
        },

    .create =
        [](Builder* builder, const oar_op_desc* desc, Operation** out) {
          return guard([&] { *out = create(*builder, at_host_size(desc)); });
        },
    .create_constant =
        [](Builder* builder, oar_variable* variable, Value** out) {
          return guard([&] { *out = builder->create_constant(Variable::share(variable)); });
        },
    .new_region = [](Builder* builder,
                     Block** out) { return guard([&] { *out = builder->program.new_block(); }); },
    .take_region =
        [](Builder* builder, Operation* op, size_t index, Block** out) {
          return guard([&] { *out = builder->take_region(present(op), index); });
        },
    .add_argument =
        [](Builder* builder, Block* block, const Type* type, Value** out) {
          return guard([&] { *out = builder->program.add_argument(present(block), type); });
        },

    .replace_op =
        [](Builder* builder, Operation* op, Value* const* values, size_t count) {
          return guard([&] { builder->replace(present(op), {values, count}); });
        },
    .replace_uses =
        [](Builder* builder, Value* value, Value* replacement) {
          return guard([&] { builder->replace_uses(present(value), present(replacement)); });
        },
    .erase = [](Builder* builder,
                Operation* op) { return guard([&] { builder->erase(present(op)); }); },
    .move = [](Builder* builder,
               Operation* op) { return guard([&] { builder->move(present(op)); }); },
    .set_operands =
        [](Builder* builder, Operation* op, Value* const* values, size_t count) {
          return guard([&] { builder->set_operands(present(op), {values, values + count}); });
        },
    .set_attr =
        [](Builder* builder, Operation* op, const oar_named_attr* attr) {
          return guard([&] { builder->set_attr(present(op), *attr); });
        },
    .set_type =
        [](Builder* builder, Value* value, const Type* type) {
          return guard([&] { builder->set_type(present(value), type); });
        },

    .set_parameter =
        [](Builder* builder, oar_string name, oar_parameter parameter) {
          return guard([&] {
            builder->program.set_parameter(from_abi(name), parameter.type,
                                           Variable::share(parameter.bytes));
          });
        },
    .set_program_attr =
        [](Builder* builder, const oar_named_attr* attr) {
          return guard([&] {
            require(attr->value, "the attribute '", from_abi(attr->name), "' has no value");
            builder->program.attrs[builder->program.context->intern(from_abi(attr->name))] =
                attr->value;
          });
        },

    .apply_patterns =
        [](Builder* builder, oar_rewrite_fn pattern, void* data) {
          return guard([&] { apply_patterns(*builder, pattern, data); });
        },
    .simplify =
        [](Builder* builder, Operation* op) {
          return guard([&] {
            const OpRecord* record = present(op).record;
            if (record && record->def.simplify)
              builder->rewrite(*op, record->def.simplify, record->def.data);
          });
        },
    .decompose = [](Builder* builder,
                    Operation* op) { return guard([&] { decompose(*builder, present(op)); }); },
    .lower_block =
        [](Builder* builder, Block* block) {
          return guard([&] { lower_block(*builder, present(block)); });
        },
    .evaluate =
        [](Builder* builder, const Operation* op, oar_variable** out_results) {
          return guard([&] {
            for (Variable& result : builder->environment.evaluate(present(op)))
              *out_results++ = result.release();
          });
        },
    .run_pass =
        [](Builder* builder, oar_string name) {
          return guard([&] { builder->environment.run_pass(from_abi(name), *builder); });
        },
    .builder_target = [](const Builder* builder) { return builder->environment.target(); },
};

}  // namespace oarlock::plugin
