// What the host's side of an operator needs of the device. It is compiled once for all vendors.
#pragma once

#include <memory>

#include "oarlock/sdk/plugin.hpp"
#include "runtime/launch.hpp"
#include "runtime/properties.hpp"

namespace oarlock::gpu {

class Device;

// It outlives the kernel.
Device& device_of(const sdk::KernelSetup& setup);
// The kernels launched on it may touch the tensors and scratch of `call`, and what `upload` gave.
Stream& stream_of(const sdk::Call& call);

const Properties& properties_of(const Device& device);

// For `create`: a copy in the device's memory, aligned to 256 bytes, that any stream may read.
std::shared_ptr<const void> upload(Device& device, const void* data, size_t bytes);

// A kernel that calls one of these must `set_synchronous`. Both are done with the host's memory
// when they return. `copy_to_host` waits for the stream, and throws what its kernels reported.
void copy_to_device(Stream& stream, void* to, const void* from, size_t bytes);
void copy_to_host(Stream& stream, void* to, const void* from, size_t bytes);

}  // namespace oarlock::gpu
