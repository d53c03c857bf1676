// oarlock._ir: the C ABI in plain values, for a plugin that is written in Python.
#include "wire.hpp"

namespace oarlock::python {
namespace {

using sdk::Variable;

void translate_exception(std::exception_ptr exception) {
  try {
    std::rethrow_exception(std::move(exception));
  } catch (sdk::Error& error) {
    try {
      throw_error(error.release());
    } catch (...) {
      translate_exception(std::current_exception());
    }
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const Error& error) {
    const py::object type = py::module_::import("oarlock._error").attr("Error");
    py::set_error(type,
                  type.attr("_from_core")(py::bytes(error.what()), static_cast<int>(error.code())));
  }
}

Variable copy_of(std::string_view dtype, const Integers& dims, const py::buffer& elements) {
  Variable tensor = Variable::allocate(dtype_named(dtype), Ints(dims));
  const py::buffer_info bytes = elements.request();
  sdk::require(static_cast<size_t>(bytes.size * bytes.itemsize) == tensor.tensor().bytes(),
               "the elements do not fill ", tensor.tensor());
  if (bytes.size > 0) std::memcpy(tensor.tensor().data(), bytes.ptr, tensor.tensor().bytes());
  return tensor;
}

sdk::Tensor host_tensor(const Variable& variable) {
  const sdk::Tensor tensor = variable.tensor();
  sdk::require(variable.is_tensor() && tensor.abi()->device.type == OAR_DEVICE_HOST,
               "NumPy can take only tensors in host memory");
  return tensor;
}

void bind_variable(py::module_& module) {
  py::class_<Variable>(module, "Variable", py::buffer_protocol(), py::module_local())
      .def(py::init(&copy_of))
      .def("describe",
           [](const Variable& self) {
             const Ints dims = host_tensor(self).dims();
             return py::make_tuple(name_of(self.tensor().dtype()),
                                   Integers(dims.begin(), dims.end()));
           })
      .def_buffer([](const Variable& self) {
        return py::buffer_info(host_tensor(self).data<const uint8_t>(),
                               static_cast<py::ssize_t>(self.tensor().bytes()));
      });
}

}  // namespace

PYBIND11_MODULE(_ir, module) {
  host = &plugin_host();
  py::module_::import("oarlock._core");  // For its Program.
  py::register_local_exception_translator(translate_exception);
  py::class_<Draft>(module, "Draft")
      .def(py::init<>())
      .def(py::init<const Program&>())
      .def("builder", [](const Draft& self) { return to_wire(self.builder()); })
      .def("finish", &Draft::finish);
  bind_variable(module);
  bind_graph(module);
  bind_builder(module);
  bind_definitions(module);
}

}  // namespace oarlock::python
