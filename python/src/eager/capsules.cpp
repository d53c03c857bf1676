#include "capsules.hpp"

#include "oarlock/dlpack.hpp"

namespace oarlock::python {
namespace {

constexpr const char* kVersioned = "dltensor_versioned";
constexpr const char* kUnversioned = "dltensor";

template <class Managed>
Tensor take(PyObject* capsule, const char* name, const char* used_name) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, name));
  PyCapsule_SetName(capsule, used_name);
  return from_dlpack(managed);
}

void release_unless_used(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kVersioned) || PyCapsule_IsValid(capsule, kUnversioned))
    from_capsule(capsule);
}

}  // namespace

PyObject* to_capsule(const Tensor& tensor, bool is_versioned) {
  return is_versioned
             ? PyCapsule_New(to_dlpack(tensor), kVersioned, release_unless_used)
             : PyCapsule_New(to_unversioned_dlpack(tensor), kUnversioned, release_unless_used);
}

Tensor from_capsule(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kVersioned))
    return take<DLManagedTensorVersioned>(capsule, kVersioned, "used_dltensor_versioned");
  if (PyCapsule_IsValid(capsule, kUnversioned))
    return take<DLManagedTensor>(capsule, kUnversioned, "used_dltensor");
  throw Error(ErrorCode::kInvalid,
              "from_dlpack: expected an object with __dlpack__, or a capsule that is not yet used");
}

}  // namespace oarlock::python
