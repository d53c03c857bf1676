// The work that operators queue on a stream.
#include "runtime/device.hpp"
#include "runtime/host.hpp"

namespace oarlock::gpu {

Stream& stream_of(const sdk::Call& call) {
  Stream& stream = *static_cast<Stream*>(call.stream());
  vendor::declare_tensors(stream.handle(), *call.abi());
  return stream;
}

FaultFlag fault_flag(Stream& stream, const char* message) { return stream.fault_flag(message); }

unsigned* zeroed_counters(Stream& stream) { return stream.counters(); }

void launch_entry(Stream& stream, const void* entry, Grid grid, int threads, const void* kernel) {
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return;
  if (std::min({grid.x, grid.y, grid.z}) < 0 || grid.x > kMaxThreadsAlongX / threads ||
      std::max(grid.y, grid.z) > kMaxGridYZ) {
    sdk::unsupported("a grid of ", grid.x, " x ", grid.y, " x ", grid.z, " blocks of ", threads,
                     " threads is too large for the device");
  }
  const DeviceScope scope = stream.queueing();
  void* parameters[] = {const_cast<void*>(kernel)};
  GPU_CALL(LaunchKernel, entry, vendor::Extent(grid.x, grid.y, grid.z),
           vendor::Extent(threads, 1, 1), parameters, 0, stream.handle());
}

void fill_bytes(Stream& stream, void* to, uint8_t value, size_t bytes) {
  if (bytes == 0) return;
  const DeviceScope scope = stream.queueing();
  GPU_CALL(MemsetAsync, to, value, bytes, stream.handle());
}

void copy_on_device(Stream& stream, void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  const DeviceScope scope = stream.queueing();
  GPU_CALL(MemcpyAsync, to, from, bytes, GPU_API(MemcpyDeviceToDevice), stream.handle());
}

void copy_to_device(Stream& stream, void* to, const void* from, size_t bytes) {
  const DeviceScope scope = stream.queueing();
  stream.staging().to_device(to, from, bytes);
}

void copy_to_host(Stream& stream, void* to, const void* from, size_t bytes) {
  const DeviceScope scope = stream.queueing();
  stream.staging().to_host(to, from, bytes);
  stream.wait();
}

}  // namespace oarlock::gpu
