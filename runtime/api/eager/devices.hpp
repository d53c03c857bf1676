// The backends that compute on tensors, and copies to and from their memory.
#pragma once

#include "api/eager/state.hpp"

namespace oarlock::exec {
class Compiler;
}

namespace oarlock::api {

bool is_same_device(Device a, Device b);
// Where a call runs: host tensors follow the others. Fails if those are on two devices.
Device common_device(const Inputs& inputs);
std::shared_ptr<exec::Compiler> compiler_for(Device device);

// A dense copy, without history.
Tensor copy_to(Device device, const Tensor& tensor);
// A dense copy of a strided tensor on a device, made by that device's kernels.
Tensor gather_on_device(const Tensor& tensor);
// Between dense tensors of one size, at least one of them on a device. Done when it returns.
void transfer(const Tensor& to, const Tensor& from);

}  // namespace oarlock::api
