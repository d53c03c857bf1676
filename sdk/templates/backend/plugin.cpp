// A backend with memory of its own and a few kernels. What it lacks runs on the CPU.
//
// 1. Put your driver's calls into allocate, deallocate and copy. If your kernels compute in host
//    memory, drop those three and `device_type`.
// 2. Ask what a model needs, add a kernel, and ask again:
//      oarlock conform build/lib/oarlock/plugins/@NAME@.so --model MODEL
#include "oarlock/sdk/plugin.hpp"

#include <cstring>
#include <functional>
#include <new>

using namespace oarlock;
using namespace oarlock::sdk;

namespace {

constexpr const char* kBackend = "@NAME@";
constexpr std::align_val_t kAlignment{64};

oar_error* allocate(void* /*state*/, size_t bytes, void** out_memory) {
  *out_memory = operator new(bytes, kAlignment, std::nothrow);
  return *out_memory ? nullptr : Error(OAR_ERROR_MEMORY, "the device's memory is full").release();
}

void deallocate(void* /*state*/, void* memory) { operator delete(memory, kAlignment); }

oar_error* copy(void* /*state*/, void* /*stream*/, void* to, const void* from, size_t bytes,
                int32_t /*direction*/) {
  if (bytes > 0) std::memcpy(to, from, bytes);
  return nullptr;
}

// Where an element of the result lies in an operand that broadcasts to it.
int64_t offset_in(Tensor operand, Tensor result, int64_t index) {
  int64_t offset = 0;
  for (int64_t axis = -1; axis >= -std::ssize(operand.dims()); --axis) {
    if (operand.dim(axis) != 1) offset += index % result.dim(axis) * operand.stride(axis);
    index /= result.dim(axis);
  }
  return offset;
}

template <class Function>
class Binary : public Kernel {
 public:
  void run(const Call& call) const override {
    const Tensor a = call.operand(0), b = call.operand(1), y = call.result();
    for (int64_t i = 0, count = y.count(); i < count; ++i) {
      y.data<float>()[i] =
          Function()(a.data<float>()[offset_in(a, y, i)], b.data<float>()[offset_in(b, y, i)]);
    }
  }
};

// Giving null declines an operation.
template <class Made>
std::unique_ptr<Kernel> for_f32(KernelSetup& setup) {
  if (setup.op().result().dtype() != DType::kF32) return nullptr;
  return std::make_unique<Made>();
}

}  // namespace

OARLOCK_PLUGIN("@NAME@", "0.1.0", registrar) {
  registrar.require("dialect:tensor");
  registrar.add_backend({.name = kBackend,
                         .doc = "The @NAME@ device.",
                         .device_type = OAR_DEVICE_OTHER,
                         .allocate = allocate,
                         .deallocate = deallocate,
                         .copy = copy});
  registrar.add_kernel(kBackend, "tensor.add", for_f32<Binary<std::plus<>>>);
  registrar.add_kernel(kBackend, "tensor.mul", for_f32<Binary<std::multiplies<>>>);
}
