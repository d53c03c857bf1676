// Reading and editing programs: oar_ir_api, nearly function for function.
#include "callback.hpp"

namespace oarlock::python {
namespace {

using sdk::Variable;
using NamedAttrs = std::vector<std::pair<std::string, Address>>;

// Its kind, and its items as they lie in memory.
py::tuple attr_info(const oar_attr* attr) {
  const oar_attr_info& info = *host->ir->attr_info(attr);
  const size_t width = info.kind == OAR_ATTR_STRING ? 1 : sizeof(int64_t);
  return py::make_tuple(info.kind,
                        py::bytes(static_cast<const char*>(info.data), info.count * width));
}

const oar_attr* attr_new(oar_context* context, int32_t kind, oar_string items) {
  const size_t width = kind == OAR_ATTR_STRING ? 1 : sizeof(int64_t);
  const oar_attr_info info{kind, items.data, items.size / width};
  return result_of<const oar_attr*>(host->ir->attr_new, context, &info);
}

py::tuple type_info(const oar_type* type) {
  const oar_type_info& info = *host->ir->type_info(type);
  return py::make_tuple(info.kind, name_of(from_abi(info.dtype)),
                        Integers(info.dims.data, info.dims.data + info.dims.size),
                        to_wire(info.element), info.name,
                        addresses(info.parameters, info.parameter_count));
}

py::tuple op_info(const oar_op* op) {
  const oar_op_info& info = *host->ir->op_info(op);
  return py::make_tuple(to_wire(info.name), to_wire(info.location), info.traits,
                        info.is_registered != 0);
}

py::list op_attrs(const oar_op* op) {
  const oar_op_info& info = *host->ir->op_info(op);
  py::list attrs;
  for (const oar_named_attr& attr : std::span(info.attrs, info.attr_count))
    attrs.append(py::make_tuple(to_wire(attr.name), to_wire(attr.value)));
  return attrs;
}

template <auto kFirst, size_t oar_op_info::* kCount>
Addresses op_part(const oar_op* op) {
  const oar_op_info& info = *host->ir->op_info(op);
  return addresses(info.*kFirst, info.*kCount);
}

std::pair<Address, size_t> value_producer(const oar_value* value) {
  size_t index = 0;
  const oar_op* producer = host->ir->value_producer(value, &index);
  return {to_wire(producer), index};
}

Addresses value_users(const oar_value* value) {
  Addresses users(host->ir->value_use_count(value));
  for (size_t use = 0; use < users.size(); ++use)
    users[use] = to_wire(host->ir->value_user(value, use, nullptr));
  return users;
}

std::optional<Variable> value_constant(const oar_value* value) {
  const Variable constant = Variable::share(host->ir->value_constant(value));
  return constant ? std::optional(constant) : std::nullopt;
}

Addresses block_arguments(const oar_block* block) {
  size_t count = 0;
  oar_value* const* first = host->ir->block_arguments(block, &count);
  return addresses(first, count);
}

std::pair<Address, Address> insertion_point(const oar_builder* builder) {
  oar_op* before = nullptr;
  const oar_block* block = host->ir->insertion_point(builder, &before);
  return {to_wire(block), to_wire(before)};
}

oar_op* create(oar_builder* builder, oar_string name, const Addresses& operands,
               const NamedAttrs& attrs, const std::optional<Addresses>& types,
               const Addresses& regions) {
  std::vector<oar_named_attr> named;
  for (const auto& [key, value] : attrs)
    named.push_back({to_abi(std::string_view(key)), from_wire<const oar_attr*>(value)});
  const oar_op_desc desc{sizeof desc,
                         name,
                         handles<oar_value>(operands),
                         operands.size(),
                         named.data(),
                         named.size(),
                         types.has_value(),
                         types ? handles<const oar_type>(*types) : nullptr,
                         types ? types->size() : 0,
                         handles<oar_block>(regions),
                         regions.size()};
  return result_of<oar_op*>(host->ir->create, builder, &desc);
}

oar_block* new_region(oar_builder* builder, const Addresses& types) {
  auto* region = result_of<oar_block*>(host->ir->new_region, builder);
  for (const Address type : types)
    result_of<oar_value*>(host->ir->add_argument, builder, region, from_wire<oar_type*>(type));
  return region;
}

template <auto kEdit>
oar_error* edit_with_values(oar_builder* builder, oar_op* op, const Addresses& values) {
  return (host->ir->*kEdit)(builder, op, handles<oar_value>(values), values.size());
}

oar_error* set_attr(oar_builder* builder, oar_op* op, oar_string name, const oar_attr* value) {
  const oar_named_attr attr{name, value};
  return host->ir->set_attr(builder, op, &attr);
}

oar_error* set_parameter(oar_builder* builder, oar_string name, const oar_type* type,
                         const Variable& tensor) {
  const Variable bytes = tensor.view(DType::kU8, {static_cast<int64_t>(tensor.tensor().bytes())});
  return host->ir->set_parameter(builder, name, {type, bytes.abi()});
}

oar_error* apply_patterns(oar_builder* builder, py::handle pattern) {
  const oar_rewrite_fn call = [](void* self, oar_builder* /*same*/, oar_op* op) {
    return call_with(self, "__call__", op);
  };
  return host->ir->apply_patterns(builder, call, pattern.ptr());
}

}  // namespace

void bind_graph(py::module_& module) {
  const oar_ir_api& ir = *host->ir;
  bind(module, "attr_info", attr_info);
  bind(module, "attr_new", attr_new);
  bind(module, "type_info", type_info);
  bind(module, "type_text", ir.type_text);
  bind(
      module, "tensor_type", +[](oar_context* context, oar_string dtype, const Integers& dims) {
        return result_of<const oar_type*>(host->ir->tensor_type, context,
                                          to_abi(dtype_named(from_abi(dtype))), to_abi(Ints(dims)));
      });
  bind(
      module, "list_type", +[](oar_context* context, const oar_type* element) {
        return result_of<const oar_type*>(host->ir->list_type, context, element);
      });
  bind(
      module, "dialect_type", +[](oar_context* context, oar_string name, const Addresses& of) {
        return result_of<const oar_type*>(host->ir->dialect_type, context, name,
                                          handles<const oar_attr>(of), of.size());
      });

  bind(module, "value_type", ir.value_type);
  bind(module, "value_producer", value_producer);
  bind(module, "value_block", ir.value_block);
  bind(module, "value_users", value_users);
  bind(module, "value_constant", value_constant);
  bind(
      module, "value_known", +[](const oar_value* value) {
        const Ints known = from_abi(host->ir->value_known(value));
        return Integers(known.begin(), known.end());
      });

  bind(module, "op_info", op_info);
  bind(module, "op_is_erased", +[](const oar_op* op) { return host->ir->op_info(op)->is_erased; });
  bind(module, "op_attrs", op_attrs);
  bind(module, "op_operands", op_part<&oar_op_info::operands, &oar_op_info::operand_count>);
  bind(module, "op_results", op_part<&oar_op_info::results, &oar_op_info::result_count>);
  bind(module, "op_regions", op_part<&oar_op_info::regions, &oar_op_info::region_count>);
  bind(module, "op_context", ir.op_context);
  bind(module, "op_block", ir.op_block);
  bind(module, "op_next", ir.op_next);
  bind(module, "op_precedes", ir.op_precedes);

  bind(module, "block_first", ir.block_first);
  bind(module, "block_parent", ir.block_parent);
  bind(module, "block_arguments", block_arguments);
  bind(module, "program_context", ir.program_context);
  bind(module, "program_body", ir.program_body);
}

void bind_builder(py::module_& module) {
  const oar_ir_api& ir = *host->ir;
  bind(module, "builder_program", ir.builder_program);
  bind(module, "insertion_point", insertion_point);
  module.def("set_insertion_point", [](Address builder, Address block, Address before) {
    host->ir->set_insertion_point(from_wire<oar_builder*>(builder), from_wire<oar_block*>(block),
                                  from_wire<oar_op*>(before));
  });
  bind(module, "set_location", ir.set_location);
  bind(module, "create", create);
  bind(
      module, "create_constant", +[](oar_builder* builder, const Variable& tensor) {
        return result_of<oar_value*>(host->ir->create_constant, builder, tensor.abi());
      });
  bind(module, "new_region", new_region);
  bind(
      module, "take_region", +[](oar_builder* builder, oar_op* op, size_t index) {
        return result_of<oar_block*>(host->ir->take_region, builder, op, index);
      });
  bind(module, "replace_op", edit_with_values<&oar_ir_api::replace_op>);
  bind(module, "set_operands", edit_with_values<&oar_ir_api::set_operands>);
  bind(module, "replace_uses", ir.replace_uses);
  bind(module, "erase", ir.erase);
  bind(module, "move", ir.move);
  bind(module, "set_attr", set_attr);
  bind(module, "set_parameter", set_parameter);
  bind(module, "apply_patterns", apply_patterns);
  module.def("verify", [](Address program) { verify_program(from_wire<oar_program*>(program)); });
}

}  // namespace oarlock::python
