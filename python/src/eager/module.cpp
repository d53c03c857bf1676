// oarlock._eager: the tensor API in plain values. The package gives them their names.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "arguments.hpp"
#include "capsules.hpp"
#include "casters.hpp"
#include "gil.hpp"
#include "oarlock/autograd.hpp"
#include "oarlock/eager.hpp"
#include "oarlock/indexing.hpp"
#include "tensor_caster.hpp"
#include "training.hpp"

namespace oarlock::python {
namespace {

using Tensors = std::vector<Tensor>;

void set_error(const char* kind, ErrorCode code, std::string_view message) {
  const py::object error = py::module_::import("oarlock._tensor_errors")
                               .attr("from_core")(kind, py::bytes(message), static_cast<int>(code));
  py::set_error(py::type::of(error), error);
}

void translate_exception(std::exception_ptr exception) {
  try {
    std::rethrow_exception(std::move(exception));
  } catch (const PythonError&) {
    return;
  } catch (const IndexError& error) {
    set_error("index", error.code(), error.what());
  } catch (const DTypeError& error) {
    set_error("dtype", error.code(), error.what());
  } catch (const GradientError& error) {
    set_error("gradient", error.code(), error.what());
  } catch (const Error& error) {
    set_error("", error.code(), error.what());
  } catch (const std::bad_alloc&) {
    set_error("", ErrorCode::kOutOfMemory, "out of memory");
  }
}

// Any thread may call it and drop it, with or without the GIL.
template <class Result, class Argument>
std::function<Result(const Argument&)> as_callback(py::function function) {
  const std::shared_ptr<py::function> held(new py::function(std::move(function)),
                                           [](auto* dropped) {
                                             const HeldGil gil;
                                             delete dropped;
                                           });
  return [held](const Argument& argument) {
    const HeldGil gil;
    return call_python(*held, py::make_tuple(argument)).template cast<Result>();
  };
}

py::object optional_node(GradNode node) { return node ? py::cast(std::move(node)) : py::none(); }

void bind_elements(py::module_& module) {
  module.def("dtype_of", [](const Tensor& self) { return name_of(self.dtype()); });
  module.def("shape_of", [](const Tensor& self) { return self.shape(); });
  module.def("size_of", [](const Tensor& self) { return self.size(); });
  module.def("device_of", [](const Tensor& self) { return self.device().name(); });
  module.def("dlpack_device_of",
             [](const Tensor& self) { return std::pair(self.device().type, self.device().index); });
  module.def("is_traced", [](const Tensor& self) { return self.is_traced(); });
  module.def("inplace_version", [](const Tensor& self) { return self.inplace_version(); });
  module.def("name_of", [](const Tensor& self) { return to_python(self.name()); });
  module.def("set_name", [](const Tensor& self, const py::str& name) {
    self.set_name(text_from_python(name));
  });
  module.def(
      "to", [](const Tensor& self, const std::string& device) { return self.to(device); },
      WithoutGil());
  module.def("set_value", [](const Tensor& self, const Tensor& value) { self.set_value(value); });
  module.def("update", [](const Tensor& self, py::function compute) {
    self.update(as_callback<Tensor, Tensor>(std::move(compute)));
  });
  module.def("from_array", [](const py::object& array) {
    const Tensor borrowed = borrow_tensor(array, "the data");
    Tensor copy = Tensor::empty(borrowed.dtype(), borrowed.shape());
    copy.set_value(borrowed);
    return copy;
  });
  module.def("to_array", [](const Tensor& self) {
    return to_array(self.device().is_host() ? self.detach() : self.detach().to("cpu"));
  });
  module.def("from_capsule", [](const py::handle& capsule) { return from_capsule(capsule.ptr()); });
  module.def("to_capsule", [](const Tensor& self, bool is_versioned) {
    return py::reinterpret_steal<py::object>(own(to_capsule(self, is_versioned)).release());
  });
}

void bind_history(py::module_& module) {
  py::class_<HookHandle>(module, "HookHandle")
      .def("remove", &HookHandle::remove, "False if the hook had gone already.");
  module.def("stop_gradient", [](const Tensor& self) { return self.stop_gradient(); });
  module.def("set_stop_gradient",
             [](const Tensor& self, bool stop) { self.set_stop_gradient(stop); });
  module.def("is_leaf", [](const Tensor& self) { return self.is_leaf(); });
  module.def("detach", [](const Tensor& self) { return self.detach(); });
  module.def("grad_of", [](const Tensor& self) { return self.grad(); });
  module.def("set_grad", [](const Tensor& self, const Tensor& grad) { self.set_grad(grad); });
  module.def("clear_grad", [](const Tensor& self, bool to_zero) { self.clear_grad(to_zero); });
  module.def("retain_grads", [](const Tensor& self) { self.retain_grads(); });
  module.def("grad_fn", [](const Tensor& self) { return optional_node(self.grad_fn()); });
  module.def("register_hook", [](const Tensor& self, py::function hook) {
    return self.register_hook(as_callback<Tensor, Tensor>(std::move(hook)));
  });
}

void bind_graph(py::module_& module) {
  py::class_<GradNode>(module, "GradNode", "One call in a backward graph, or its end at a leaf.")
      .def("name", [](const GradNode& self) { return to_python(self.name()); })
      .def("node_ptr", &GradNode::node_ptr, "The same for every handle of one node.")
      .def_property_readonly(
          "next_functions",
          [](const GradNode& self) {
            py::list nodes;
            for (const GradNode& next : self.next_functions()) nodes.append(optional_node(next));
            return nodes;
          },
          "For each tensor that the call took, the node that its gradient goes to, or None.")
      .def(
          "input_meta",
          [](const GradNode& self) {
            py::list rows;
            for (const TensorInfo& info : self.input_meta())
              rows.append(py::make_tuple(to_python(info.name), to_numpy(info.dtype), info.shape));
            return py::module_::import("oarlock._program").attr("tensor_infos")(rows);
          },
          "The tensors whose gradients it takes: the call's results, or the leaf.")
      .def(
          "register_prehook",
          [](const GradNode& self, py::function hook) {
            return self.register_prehook(as_callback<void, Tensors>(std::move(hook)));
          },
          "The hook gets a list of those gradients just before the node runs.")
      .def("__hash__", &GradNode::node_ptr)
      .def(
          "__eq__",
          [](const GradNode& a, const GradNode& b) { return a.node_ptr() == b.node_ptr(); },
          py::is_operator())
      .def("__repr__", [](const GradNode& self) { return to_python("<" + self.name() + ">"); });

  module.def("is_grad_enabled", &is_grad_enabled);
  module.def("set_grad_enabled", &set_grad_enabled);
  module.def("backward", &backward, WithoutGil());
  module.def(
      "grad",
      [](const Tensors& outputs, const Tensors& inputs, const Tensors& grad_outputs,
         std::optional<bool> retain_graph, bool create_graph, bool allow_unused,
         const Tensors& no_grad_vars) {
        return grad(outputs, inputs,
                    {grad_outputs, retain_graph, create_graph, allow_unused, no_grad_vars});
      },
      WithoutGil());
  module.def("with_gradient", [](const std::string& name, const Tensors& inputs,
                                 const Tensors& outputs, py::function backward) {
    return with_gradient(name, inputs, outputs, as_callback<Tensors, Tensors>(std::move(backward)));
  });
}

void bind_programs(py::module_& module) {
  module.def(
      "call_operator",
      [](std::string_view name, const Tensors& operands,
         std::map<std::string, AttributeValue::variant> given) {
        std::map<std::string, AttributeValue> attributes;
        for (auto& [key, value] : given)
          static_cast<AttributeValue::variant&>(attributes[key]).swap(value);
        return call_operator(name, operands, attributes);
      },
      WithoutGil());
  module.def("get_num_threads", &get_num_threads);
  module.def("set_num_threads", &set_num_threads);
  using Row = std::tuple<std::string, std::string, Shape>;
  module.def("to_program", [](py::function function, const std::vector<Row>& rows,
                              const std::vector<std::string>& output_names) {
    std::vector<TensorInfo> inputs;
    for (const auto& [name, dtype, shape] : rows)
      inputs.push_back({name, dtype_named(dtype), shape});
    return to_program(as_callback<Tensors, Tensors>(std::move(function)), inputs, output_names);
  });
}

}  // namespace

void restore_gil(PyThreadState* thread) {
  or_sleep_for_ever([thread] { PyEval_RestoreThread(thread); });
}

void set_python_error() {
  try {
    translate_exception(std::current_exception());
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

PYBIND11_MODULE(_eager, module) {
  static const TensorApi kApi{unwrap, wrap};
  py::register_local_exception_translator(translate_exception);
  module.attr("API") = py::capsule(&kApi);
  module.attr("TensorBase") = py::handle(own(make_tensor_type()).release());
  py::module_ table = module.def_submodule("functions");
  if (PyModule_AddFunctions(table.ptr(), functions) != 0) throw py::error_already_set();
  module.def("attach", [](py::type tensor_class, py::function to_tensor, py::function dtype_name) {
    package = {reinterpret_cast<PyTypeObject*>(tensor_class.release().ptr()),
               to_tensor.release().ptr(), dtype_name.release().ptr()};
  });
  module.def("as_method", [](const py::function& function) {
    return py::reinterpret_steal<py::object>(PyInstanceMethod_New(function.ptr()));
  });
  bind_elements(module);
  bind_history(module);
  bind_graph(module);
  bind_programs(module);
  bind_training(module);
}

}  // namespace oarlock::python
