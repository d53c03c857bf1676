#include "api/eager/devices.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "api/bridge.hpp"
#include "api/fork_delay.hpp"
#include "exec/compiler.hpp"
#include "exec/workers.hpp"
#include "oarlock/functions.hpp"
#include "plugin/loader.hpp"

namespace oarlock {
namespace api {
namespace {

constexpr std::string_view kDefaultBackend = "cpu";

// Another library's tensor says only what type of device it is on.
std::string_view backend_for(int32_t type) {
  if (type == OAR_DEVICE_HOST) return kDefaultBackend;
  const ForkDelay delay;
  plugin::load_default_plugins();
  std::vector<std::string_view> names;
  for (const plugin::BackendRecord* record : plugin::all_backends()) {
    if (record->def.device_type == type) names.push_back(record->name);
  }
  if (names.size() == 1) return names[0];
  // These two load only when they are named.
  if (type == OAR_DEVICE_CUDA) return "cuda";
  if (type == OAR_DEVICE_ROCM) return "hip";
  ir::unsupported(names.size(), " loaded backends have devices of DLPack's type ", type,
                  ", so it is not clear which has this tensor");
}

// Opening a device is slow, so each stays open. Host backends are opened anew, and so see the
// plugins that have been loaded since.
std::shared_ptr<exec::Compiler> compiler_named(const std::string& device) {
  struct Opened {
    const uint32_t generation = exec::fork_generation();
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<exec::Compiler>> compilers;
  };
  static std::atomic<Opened*> current;
  const ForkDelay delay;
  plugin::load_default_plugins();
  Opened& opened = exec::of_this_process(current);
  const std::string key = device.find(':') == device.npos ? device + ":0" : device;
  {
    const std::lock_guard lock(opened.mutex);
    if (opened.compilers.contains(key)) return opened.compilers[key];
  }
  auto compiler = std::make_shared<exec::Compiler>(device, Options());
  if (compiler->backends().chosen().is_host()) return compiler;
  const std::lock_guard lock(opened.mutex);
  return opened.compilers.emplace(key, std::move(compiler)).first->second;
}

Device device_named(std::string_view name) {
  if (name == kDefaultBackend) return {};
  const auto compiler = translate_errors([&] { return compiler_named(std::string(name)); });
  const exec::Backend& backend = compiler->backends().chosen();
  if (backend.name() == kDefaultBackend) return {};
  return {backend.is_host() ? OAR_DEVICE_HOST : backend.device().type, backend.device().index,
          backend.name().c_str()};
}

bool is_default(Device device) { return device.is_host() && !device.backend; }

// Its work follows what other libraries have queued on the default stream.
class CopyStream {
 public:
  explicit CopyStream(const exec::Backend& backend) : def_(backend.def()), state_(backend.state()) {
    if (def_.stream_new) ir::check(def_.stream_new(state_, &stream_));
  }
  CopyStream(const CopyStream&) = delete;
  ~CopyStream() {
    if (def_.stream_new) def_.stream_free(state_, stream_);
  }

  void copy(void* to, const void* from, size_t bytes, int32_t direction) {
    if (def_.stream_follow_default) ir::check(def_.stream_follow_default(state_, stream_));
    ir::check(def_.copy(state_, stream_, to, from, bytes, direction));
    if (def_.stream_new) ir::check(def_.stream_wait(state_, stream_));
  }

 private:
  const oar_backend_def& def_;
  void* state_;
  void* stream_ = nullptr;
};

}  // namespace

bool is_same_device(Device a, Device b) {
  if (a.type != b.type || a.index != b.index) return false;
  if (a.backend && b.backend) return std::string_view(a.backend) == b.backend;
  return !a.is_host() || a.backend == b.backend;
}

Device common_device(const Inputs& inputs) {
  Device common;
  for (const Tensor* input : inputs) {
    const Device device = elements_of(*input).storage->device;
    if (is_default(device)) continue;
    if (!is_default(common) && !is_same_device(common, device))
      refuse("the tensors of one call are on both ", common.name(), " and ", device.name());
    if (!common.backend) common = device;
  }
  return common;
}

std::shared_ptr<exec::Compiler> compiler_for(Device device) {
  return compiler_named(device.name());
}

Tensor copy_to(Device device, const Tensor& tensor) {
  Tensor source = tensor.contiguous();
  if (!source.device().is_host() && !device.is_host() && !is_same_device(source.device(), device))
    source = copy_to({}, source);
  Tensor copy;
  if (device.is_host()) {
    const Storage::Pointer storage = Storage::allocate(source.bytes(), device);
    copy = make_tensor({make_layout(source.dtype(), source.shape()), storage, storage->bytes()});
  } else {
    copy = translate_errors([&] {
      const auto compiler = compiler_for(device);
      const exec::Backend& backend = compiler->backends().chosen();
      return to_tensor(backend.new_tensor(source.dtype(), source.shape()), backend.name().c_str());
    });
  }
  if (device.is_host() && source.device().is_host()) {
    std::copy_n(source.data<char>(), source.bytes(), copy.data<char>());
  } else {
    transfer(copy, source);
  }
  return copy;
}

Tensor gather_on_device(const Tensor& tensor) {
  const Elements& elements = elements_of(tensor);
  const Shape &shape = tensor.shape(), &strides = tensor.strides();
  const auto width = static_cast<int64_t>(size_of(tensor.dtype()));
  expect(reinterpret_cast<uintptr_t>(elements.data) % width == 0,
         "a tensor on a device must be aligned to its element");

  // Mostly it is a dense tensor with its axes reordered.
  Shape order(shape.size()), stored_shape, stored_strides, inverse(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) { return strides[axis]; });
  for (const int64_t axis : order) {
    inverse[axis] = std::ssize(stored_shape);
    stored_shape.push_back(shape[axis]);
    stored_strides.push_back(strides[axis]);
  }
  const auto stored = make_layout(tensor.dtype(), stored_shape, stored_strides);
  if (stored->is_dense)
    return transpose(make_tensor({stored, elements.storage, elements.data}), inverse);

  Tensor offsets = zeros(Shape(), DType::kI64);
  for (size_t axis = 0; axis < shape.size(); ++axis)
    offsets = add(unsqueeze(offsets, -1), multiply(arange(shape[axis]), strides[axis]));
  const auto first = min(offsets).item<int64_t>(), last = max(offsets).item<int64_t>();
  const Tensor span = make_tensor({make_layout(tensor.dtype(), Shape{last - first + 1}),
                                   elements.storage, elements.data + first * width});
  return reshape(gather(span, flatten(subtract(offsets, first))), shape);
}

void transfer(const Tensor& to, const Tensor& from) {
  if (to.size() == 0) return;
  const bool to_host = to.device().is_host();
  const int32_t inward = from.device().is_host() ? OAR_COPY_TO_DEVICE : OAR_COPY_ON_DEVICE;
  translate_errors([&] {
    const auto compiler = compiler_for((to_host ? from : to).device());
    CopyStream(compiler->backends().chosen())
        .copy(to.data(), from.data(), to.bytes(), to_host ? OAR_COPY_TO_HOST : inward);
  });
}

}  // namespace api

std::string Device::name() const {
  const std::string_view known =
      backend ? backend : api::translate_errors([&] { return api::backend_for(type); });
  return is_host() && index == 0 ? std::string(known) : cat(known, ':', index);
}

Tensor Tensor::to(std::string_view name) const {
  const Device origin = device(), target = api::device_named(name);
  if (api::is_same_device(origin, target)) return *this;
  return with_gradient("MemcpyGradNode", {*this}, {api::copy_to(target, *this)},
                       [](const std::vector<Tensor>& gradients) { return gradients; })[0];
}

}  // namespace oarlock
