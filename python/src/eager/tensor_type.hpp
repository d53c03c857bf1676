// The base of oarlock.Tensor, with its operators. pybind11 would cost more than a small operation
// does, so this and the functions use Python's own API.
#pragma once

#include <Python.h>

#include "oarlock/tensor.hpp"

namespace oarlock::python {

// What the package hands to this module when it has defined its Tensor.
struct PackageHooks {
  PyTypeObject* tensor_class = nullptr;
  PyObject* to_tensor = nullptr;
  PyObject* dtype_name = nullptr;  // From any spelling of a dtype to that of the text form.
};
extern PackageHooks package;

PyObject* make_tensor_type();
// Null if it is not a tensor.
const Tensor* unwrap(PyObject* object);
// None for no tensor.
PyObject* wrap(Tensor tensor);

// Thrown when Python's error indicator is set already.
struct PythonError {};
// Only inside a catch block.
void set_python_error();
// As ReleasedGil does, whose header needs pybind11.
void restore_gil(PyThreadState* thread);

}  // namespace oarlock::python
