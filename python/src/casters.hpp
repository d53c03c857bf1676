// How text and tensors cross between Python and the C++ API.
#pragma once

#include <pybind11/pybind11.h>

#include <string>
#include <string_view>

#include "oarlock/tensor.hpp"

namespace oarlock::python {

namespace py = pybind11;

// Names in a model need not be UTF-8. As with Python's file names, stray bytes survive both ways.
py::str to_python(std::string_view text);
std::string text_from_python(const py::str& text);

// Uses the memory of a NumPy array or a DLPack exporter. `what` names the value in errors.
Tensor borrow_tensor(const py::handle& value, const std::string& what);

// An array that shares the tensor's memory and keeps it alive.
py::object to_array(const Tensor& tensor);
py::object to_numpy(DType dtype);

}  // namespace oarlock::python
