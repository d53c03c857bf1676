// Checked calls into the vendor's runtime. Each build has its own vendor.hpp, in which
// GPU_API(Malloc) is cudaMalloc, hipMalloc or emulatedMalloc.
#pragma once

#include <memory>
#include <type_traits>

#include "runtime/properties.hpp"
#include "vendor.hpp"

// Throws if the call fails.
#define GPU_CALL(name, ...) ::oarlock::gpu::check_call(GPU_API(name)(__VA_ARGS__), #name)

struct oar_call;

namespace oarlock::gpu {

using Status = GPU_API(Error_t);

[[noreturn]] void throw_call_error(Status status, const char* call);
inline void check_call(Status status, const char* call) {
  if (status != GPU_API(Success)) [[unlikely]] {
    throw_call_error(status, call);
  }
}
// For clean-up, which cannot fail.
void warn_on_failure(Status status, const char* what) noexcept;

template <auto kDestroy>
struct Destroyer {
  template <class Handle>
  void operator()(Handle handle) const {
    warn_on_failure(kDestroy(handle), "freeing a resource");
  }
};
template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

using StreamHandle = GPU_API(Stream_t);
using Event = Owned<GPU_API(Event_t), GPU_API(EventDestroy)>;
using PinnedMemory = Owned<void*, vendor::free_pinned>;

Event new_event();
// Host memory that the device can reach.
PinnedMemory new_pinned_memory(size_t bytes);

// Makes a device the thread's current one, and then restores the application's.
class DeviceScope {
 public:
  explicit DeviceScope(int index);
  DeviceScope(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int index_;
  int previous_ = 0;
};

// Each vendor.cpp defines these.
namespace vendor {

// Comes before any other call. Throws, naming the cause, if the runtime cannot work here.
void require_driver();
Properties properties(int index);
// Lets a checking device confine the stream's next kernels to the tensors of `call`.
void declare_tensors(StreamHandle stream, const oar_call& call);

}  // namespace vendor
}  // namespace oarlock::gpu
