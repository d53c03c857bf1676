#include "runtime/device.hpp"

#include <pthread.h>

#include <map>

#include "runtime/host.hpp"
#include "runtime/probe.hpp"

namespace oarlock::gpu {
namespace {

constexpr size_t kMaxIdleStreams = 4;

std::atomic<bool> forked_child = false;

int count_devices() {
  vendor::require_driver();
  int count = 0;
  const Status status = GPU_API(GetDeviceCount)(&count);
  if (status == GPU_API(ErrorInsufficientDriver)) {
    sdk::raise(OAR_ERROR_DEVICE, cat("the GPU's driver is too old for ", vendor::kRuntime));
  }
  if (status == GPU_API(ErrorNoDevice) || (status == GPU_API(Success) && count == 0)) {
    sdk::raise(OAR_ERROR_DEVICE, "no device: the driver is there, but shows this process no GPU");
  }
  check_call(status, "GetDeviceCount");
  return count;
}

}  // namespace

bool is_forked_child() { return forked_child; }

void require_not_forked() {
  if (!forked_child) return;
  sdk::raise(OAR_ERROR_DEVICE,
             cat(vendor::kName,
                 " cannot be used after fork, because the parent process has used "
                 "it: start children with spawn, or fork before the first session"));
}

Device& Device::open(int index) {
  require_not_forked();
  static const int registered = pthread_atfork(nullptr, nullptr, [] { forked_child = true; });
  sdk::require(registered == 0, "cannot watch for fork");
  // Never destroyed: the vendor's runtime may be gone first.
  static auto& devices = *new std::map<int, std::unique_ptr<Device>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::unique_ptr<Device>& device = devices[index];
  if (!device) {
    if (const int count = count_devices(); index >= count) {
      sdk::raise(OAR_ERROR_NOT_FOUND,
                 cat("there is no device ", index, "; the last is ", count - 1));
    }
    device.reset(new Device(index));
  }
  device->require_kernels_run();
  ++device->sessions_;
  return *device;
}

Device::Device(int index)
    : index_(index), properties_(vendor::properties(index)), pool_(index, backlog_) {}

void Device::require_kernels_run() {
  if (has_run_kernel_) return;
  const std::shared_ptr<void> result = allocate_owned(sizeof(int));
  int lanes = 0;
  try {
    run_now([&](Stream& stream) {
      count_lanes(stream, static_cast<int*>(result.get()));
      copy_to_host(stream, &lanes, result.get(), sizeof lanes);
    });
  } catch (sdk::Error& error) {
    if (error.code() == OAR_ERROR_UNSUPPORTED) {
      error.add_context(cat("unsupported architecture: ", properties_.name, " is ",
                            properties_.architecture, ", and this build has code for ",
                            vendor::kArchitectures));
    }
    throw;
  }
  if (lanes != properties_.warp_size) {
    sdk::raise(OAR_ERROR_DEVICE, cat("a kernel counted ", lanes, " lanes in a warp, and ",
                                     properties_.name, " reports ", properties_.warp_size));
  }
  has_run_kernel_ = true;
}

void Device::close() {
  if (--sessions_ == 0) release_memory();
}

void Device::release_memory() {
  {
    const std::lock_guard lock(idle_streams_mutex_);
    idle_streams_.clear();
  }
  pool_.release();
}

std::shared_ptr<void> Device::allocate_owned(size_t bytes) {
  return {pool_.allocate(std::max<size_t>(bytes, 1)), [this](void* memory) {
            if (!forked_child) pool_.deallocate(memory);
          }};
}

std::unique_ptr<Stream> Device::take_stream() {
  std::unique_lock lock(idle_streams_mutex_);
  if (idle_streams_.empty()) {
    lock.unlock();
    return std::make_unique<Stream>(*this);
  }
  std::unique_ptr<Stream> stream = std::move(idle_streams_.back());
  idle_streams_.pop_back();
  return stream;
}

void Device::give_back(std::unique_ptr<Stream> stream) {
  stream->wait();
  const std::lock_guard lock(idle_streams_mutex_);
  if (idle_streams_.size() < kMaxIdleStreams) idle_streams_.push_back(std::move(stream));
}

void Device::run_now(const std::function<void(Stream&)>& work) {
  std::unique_ptr<Stream> stream = take_stream();
  work(*stream);
  give_back(std::move(stream));
}

const Properties& properties_of(const Device& device) { return device.properties(); }

std::shared_ptr<const void> upload(Device& device, const void* data, size_t bytes) {
  require_not_forked();
  std::shared_ptr<void> memory = device.allocate_owned(bytes);
  device.run_now([&](Stream& stream) { copy_to_device(stream, memory.get(), data, bytes); });
  return memory;
}

}  // namespace oarlock::gpu
