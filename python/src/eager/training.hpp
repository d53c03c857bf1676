// Callable models, optimisers and pictures.
#pragma once

#include <pybind11/pybind11.h>

namespace oarlock::python {

void bind_training(pybind11::module_& module);

}  // namespace oarlock::python
