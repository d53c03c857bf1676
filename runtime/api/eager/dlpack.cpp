#include "oarlock/dlpack.hpp"

#include "api/bridge.hpp"
#include "api/eager/state.hpp"
#include "exec/backend.hpp"
#include "ir/variable.hpp"

namespace oarlock {
namespace {

// DLPack's two structs. oar_tensor is laid out as its DLTensor.
struct Unversioned {
  oar_tensor tensor;
  void* context;
  void (*deleter)(Unversioned*);
};

struct Versioned {
  uint32_t major = 1;
  uint32_t minor = 0;
  void* context;
  void (*deleter)(Versioned*);
  uint64_t flags;
  oar_tensor tensor;
};

constexpr uint64_t kReadOnlyFlag = 1;
constexpr int32_t kPinnedByCuda = 3, kPinnedByRocm = 11, kManagedByCuda = 13;

template <class Managed>
std::shared_ptr<Managed> own(void* given) {
  api::expect(given, "from_dlpack: there is no tensor");
  return {static_cast<Managed*>(given), [](Managed* managed) {
            if (managed->deleter) managed->deleter(managed);
          }};
}

Device device_of(oar_device device) {
  if (device.type == OAR_DEVICE_HOST || device.type == kPinnedByCuda ||
      device.type == kPinnedByRocm) {
    return {};
  }
  return {device.type == kManagedByCuda ? OAR_DEVICE_CUDA : device.type, device.index};
}

Tensor borrow(const oar_tensor& tensor, std::shared_ptr<const void> owner) {
  api::translate_errors([&] { ir::check_dtype(tensor.dtype); });
  api::expect(tensor.rank == 0 || (tensor.rank > 0 && tensor.shape), "from_dlpack: no shape");
  const Shape shape(tensor.shape, tensor.shape + tensor.rank);
  const Shape strides(tensor.strides, tensor.strides + (tensor.strides ? tensor.rank : 0));
  const char* data = tensor.data ? static_cast<char*>(tensor.data) + tensor.byte_offset : nullptr;
  return Tensor::borrow(data, from_abi(tensor.dtype), shape, strides, std::move(owner),
                        device_of(tensor.device));
}

template <class Managed>
Managed* share(const Tensor& tensor) {
  auto kept = std::make_unique<api::Elements>(api::elements_of(tensor));
  if (kept->storage->variable) exec::mark_shared(ir::Variable::share(kept->storage->variable));
  auto* managed = new Managed{};
  managed->tensor = api::describe(tensor);
  managed->context = kept.release();
  managed->deleter = [](Managed* self) {
    delete static_cast<api::Elements*>(self->context);
    delete self;
  };
  return managed;
}

}  // namespace

Tensor from_dlpack(DLManagedTensorVersioned* managed) {
  const std::shared_ptr<Versioned> owned = own<Versioned>(managed);
  if (owned->major != 1)
    throw Error(ErrorCode::kUnsupported, cat("from_dlpack: DLPack ", owned->major, " is not 1"));
  Tensor tensor = borrow(owned->tensor, owned);
  api::elements_of(tensor).storage->is_read_only = (owned->flags & kReadOnlyFlag) != 0;
  return tensor;
}

Tensor from_dlpack(DLManagedTensor* managed) {
  const std::shared_ptr<Unversioned> owned = own<Unversioned>(managed);
  return borrow(owned->tensor, owned);
}

DLManagedTensorVersioned* to_dlpack(const Tensor& tensor) {
  auto* managed = share<Versioned>(tensor);
  managed->flags = api::elements_of(tensor).storage->is_read_only ? kReadOnlyFlag : 0;
  return reinterpret_cast<DLManagedTensorVersioned*>(managed);
}

DLManagedTensor* to_unversioned_dlpack(const Tensor& tensor) {
  api::expect(!api::elements_of(tensor).storage->is_read_only,
              "to_dlpack: only DLPack 1 can say that a tensor is read-only");
  return reinterpret_cast<DLManagedTensor*>(share<Unversioned>(tensor));
}

}  // namespace oarlock
