// Registering what Python defines. Each callback of a record calls the method of that name.
#include "callback.hpp"
#include "oarlock/inliner.h"
#include "oarlock/upgrade.h"

namespace oarlock::python {
namespace {

using sdk::Variable;
using Text = const std::string&;

// The host never forgets a record, and may call it for as long as a session lives.
void* kept(py::handle object) { return object.inc_ref().ptr(); }

template <class Function>
Function if_defined(py::handle self, const char* name, Function function) {
  return self.attr("defines")(name).cast<bool>() ? function : nullptr;
}

py::object describe(sdk::Tensor tensor) {
  if (!tensor) return py::none();
  return py::make_tuple(name_of(tensor.dtype()),
                        Integers(tensor.dims().begin(), tensor.dims().end()));
}

oar_error* shape_rule(void* self, oar_shape_query* query) {
  return call_method(self, "shape_rule", [&] {
    py::object in_run = py::none();
    if (!query->known) {
      py::list operands;
      for (size_t i = 0; i < query->operand_count; ++i)
        operands.append(describe(query->operands + i));
      in_run = operands;
    }
    return py::make_tuple(to_wire(query), to_wire(query->op), in_run);
  });
}

oar_error* gradient(void* self, oar_gradient_query* query) {
  const oar_op_info& info = *host->ir->op_info(query->op);
  const size_t operand_count = info.operand_count;
  const Addresses given = addresses(query->result_gradients, info.result_count);
  return call_method(
      self, "gradient",
      [&] { return py::make_tuple(to_wire(query->builder), to_wire(query->op), given); },
      [&](py::handle result) {
        const auto gradients = result.cast<Addresses>();
        for (size_t i = 0; i < operand_count; ++i) {
          if (query->wanted[i])
            query->operand_gradients[i] = from_wire<oar_value*>(gradients.at(i));
        }
      });
}

oar_error* add_op(oar_registrar* registrar, Text name, Text signature, Text doc, uint32_t traits,
                  Text samples, py::handle self) {
  const oar_rewrite_fn lower = [](void* data, oar_builder* builder, oar_op* op) {
    return call_with(data, "lowering", builder, op);
  };
  const oar_rewrite_fn simplify = [](void* data, oar_builder* builder, oar_op* op) {
    return call_with(data, "folder", builder, op);
  };
  const oar_op_def def{sizeof def,
                       name.c_str(),
                       signature.c_str(),
                       doc.c_str(),
                       traits,
                       samples.c_str(),
                       kept(self),
                       if_defined(self, "shape_rule", shape_rule),
                       if_defined(self, "lowering", lower),
                       if_defined(self, "folder", simplify),
                       if_defined(self, "gradient", gradient)};
  return host->registry->add_op(registrar, &def);
}

oar_error* add_kernel(oar_registrar* registrar, Text backend, Text op, py::handle self) {
  struct State {
    void* self;
    const oar_op* op;
  };
  // It is part of the operator's definition, so it knows every version.
  oar_kernel_def def{sizeof def, backend.c_str(), op.c_str(), UINT32_MAX, kept(self)};
  def.create = [](void* data, oar_kernel_setup* setup) {
    setup->label = "numpy";
    setup->flags |= OAR_KERNEL_SYNCHRONOUS;
    return sdk::guard([&] { setup->state = new State{data, setup->op}; });
  };
  def.destroy = [](void* state) { delete static_cast<State*>(state); };
  def.run = [](const void* state, const oar_call* call) {
    const State& kernel = *static_cast<const State*>(state);
    return call_with(kernel.self, "kernel", call, kernel.op);
  };
  return host->registry->add_kernel(registrar, &def);
}

oar_error* add_parametric(oar_registrar* registrar, bool is_type, Text name, Text doc,
                          py::handle verify) {
  oar_parametric_def def{sizeof def, name.c_str(), doc.c_str(), kept(verify)};
  def.verify = [](void* data, const oar_attr* const* parameters, size_t count) {
    return call_with(data, "__call__", addresses(parameters, count));
  };
  return (is_type ? host->registry->add_type : host->registry->add_attribute)(registrar, &def);
}

oar_error* add_pass(oar_registrar* registrar, Text name, Text doc, int32_t stage, int32_t order,
                    Text backend, py::handle run) {
  oar_pass_def def{sizeof def, name.c_str(),    doc.c_str(), stage,
                   order,      backend.c_str(), 0,           kept(run)};
  def.run = [](void* data, oar_builder* builder) { return call_with(data, "__call__", builder); };
  return host->registry->add_pass(registrar, &def);
}

const void* inliner_table(py::handle self) {
  const auto classify = [](void* data, const oar_op* op, int32_t* role, const oar_attr** name) {
    return call_method(
        data, "classify", [&] { return py::make_tuple(to_wire(op)); },
        [&](py::handle result) {
          const auto [found, address] = result.cast<std::pair<int32_t, Address>>();
          *role = found;
          *name = from_wire<const oar_attr*>(address);
        });
  };
  return new oar_inliner{sizeof(oar_inliner), kept(self), classify};
}

template <bool kIsType>
oar_error* upgrade_parametric(void* data, oar_context* context, uint32_t version, oar_string name,
                              const oar_attr* const* parameters, size_t count,
                              const oar_attr** out) {
  return call_method(
      data, "upgrade_parametric",
      [&] {
        return py::make_tuple(kIsType, to_wire(context), version, to_wire(name),
                              addresses(parameters, count));
      },
      [&](py::handle result) { *out = from_wire<const oar_attr*>(result.cast<Address>()); });
}

const void* upgrade_table(py::handle self) {
  const auto upgrade_op = [](void* data, oar_builder* builder, oar_op* op, uint32_t version) {
    return call_with(data, "upgrade_op", builder, op, version);
  };
  return new oar_upgrade{sizeof(oar_upgrade), kept(self), upgrade_op, upgrade_parametric<true>,
                         upgrade_parametric<false>};
}

void bind_records(py::module_& module) {
  module.def("register_plugin", [](Text name, const py::function& add_records) {
    register_plugin(name, [&](oar_registrar* registrar) -> oar_error* {
      add_records(to_wire(registrar));
      return nullptr;
    });
  });
  bind(
      module, "add_dialect",
      +[](oar_registrar* registrar, Text name, Text doc, uint32_t version, bool is_source) {
        const oar_dialect_def def{sizeof def, name.c_str(), doc.c_str(), version,
                                  is_source ? uint32_t{OAR_DIALECT_SOURCE} : 0U};
        return host->registry->add_dialect(registrar, &def);
      });
  bind(module, "add_op", add_op);
  bind(module, "add_kernel", add_kernel);
  bind(module, "add_parametric", add_parametric);
  bind(module, "add_pass", add_pass);
  bind(
      module, "add_interface",
      +[](oar_registrar* registrar, Text dialect, Text name, uint32_t major, const void* table) {
        return host->registry->add_interface(registrar, dialect.c_str(), name.c_str(), major,
                                             table);
      });
  bind(
      module, "find_interface", +[](Text dialect, Text name, uint32_t major) {
        return host->registry->find_interface(dialect.c_str(), name.c_str(), major);
      });
  bind(module, "inliner_table", inliner_table);
  bind(module, "upgrade_table", upgrade_table);
}

void bind_shape_query(py::module_& module) {
  bind(
      module, "query_contents", +[](oar_shape_query* query, size_t index) {
        const sdk::Tensor tensor(query->operands + index);
        if (!tensor.data()) return std::optional<Variable>();
        return std::optional(Variable::copy_of(tensor.dtype(), tensor.dims(), tensor.data()));
      });
  bind(
      module, "query_set_shape",
      +[](oar_shape_query* query, size_t index, oar_string dtype, const Integers& dims) {
        return query->set_shape(query, index, to_abi(dtype_named(from_abi(dtype))),
                                to_abi(Ints(dims)));
      });
  bind(
      module, "query_set_type", +[](oar_shape_query* query, size_t index, const oar_type* type) {
        return query->set_type(query, index, type);
      });
}

oar_error* write_result(const oar_call* call, size_t index, const Variable& computed) {
  const sdk::Tensor to(call->results + index);
  const sdk::Tensor from = computed.tensor();
  sdk::require(to.dtype() == from.dtype() && sdk::equal(to.dims(), from.dims()), "its kernel gave ",
               from, " for result ", index, ", but its shape rule says ", to);
  if (to.bytes() > 0) std::memcpy(to.data(), from.data(), to.bytes());
  return nullptr;
}

std::vector<Variable> run_region(const oar_call* call, size_t region,
                                 const std::vector<Variable>& arguments, size_t result_count) {
  std::vector<Variable> results(result_count);
  to_wire(call->run_region(call, region, Variable::abi_array(arguments), arguments.size(),
                           reinterpret_cast<oar_variable**>(results.data()), result_count));
  return results;
}

void bind_call(py::module_& module) {
  bind(
      module, "call_operand", +[](const oar_call* call, size_t index) {
        return Variable::adopt(result_of<oar_variable*>(call->keep_operand, call, index));
      });
  bind(
      module, "call_set_result", +[](const oar_call* call, size_t index, const Variable& made) {
        return call->set_result(call, index, made.abi());
      });
  bind(module, "call_write_result", write_result);
  bind(module, "call_region", run_region);
}

}  // namespace

void bind_definitions(py::module_& module) {
  bind_records(module);
  bind_shape_query(module);
  bind_call(module);
}

}  // namespace oarlock::python
