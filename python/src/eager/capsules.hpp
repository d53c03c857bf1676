// DLPack's capsules.
#pragma once

#include "tensor_type.hpp"

namespace oarlock::python {

// Null if Python's error indicator is set.
PyObject* to_capsule(const Tensor& tensor, bool is_versioned);
// Marks the capsule as used.
Tensor from_capsule(PyObject* capsule);

}  // namespace oarlock::python
