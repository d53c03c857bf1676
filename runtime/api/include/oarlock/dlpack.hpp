// Sharing tensors with other libraries, on the host or on a device, without a copy.
#pragma once

#include "oarlock/tensor.hpp"

// DLPack's own header defines them.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace oarlock {

// Takes ownership, also if it fails. On a device, the work that writes the elements must be done,
// or queued on the device's default stream.
OARLOCK_API Tensor from_dlpack(DLManagedTensorVersioned* managed);
OARLOCK_API Tensor from_dlpack(DLManagedTensor* managed);

// The caller must call the deleter. The elements are ready for any stream.
OARLOCK_API DLManagedTensorVersioned* to_dlpack(const Tensor& tensor);
OARLOCK_API DLManagedTensor* to_unversioned_dlpack(const Tensor& tensor);

}  // namespace oarlock
