#include "runtime/stream.hpp"

#include <algorithm>
#include <utility>

#include "oarlock/sdk/error.hpp"
#include "runtime/device.hpp"

namespace oarlock::gpu {
namespace {

constexpr size_t kCounterBytes = kCounterCount * sizeof(unsigned);

// It neither waits for the default stream nor holds it up, which would also spoil a capture.
StreamHandle new_stream_handle(int device_index) {
  const DeviceScope scope(device_index);
  StreamHandle handle = nullptr;
  GPU_CALL(StreamCreateWithFlags, &handle, GPU_API(StreamNonBlocking));
  return handle;
}

}  // namespace

Stream::Stream(Device& device)
    : device_(device),
      handle_(new_stream_handle(device.index())),
      staging_(handle()),
      counters_(device.allocate_owned(kCounterBytes)) {
  const DeviceScope scope(device.index());
  fault_record_ = new_pinned_memory(sizeof(FaultRecord));
  new (fault_record_.get()) FaultRecord;
  GPU_CALL(HostGetDevicePointer, &fault_record_on_device_, fault_record_.get(), 0);
}

Stream::~Stream() {
  if (ticket_ == 0) return;
  warn_on_failure(GPU_API(StreamSynchronize)(handle()), "waiting for a stream");
  device_.backlog().close(ticket_);
}

DeviceScope Stream::queueing() {
  if (ticket_ == 0) ticket_ = device_.backlog().open();
  if (!counters_are_zero_) {
    const DeviceScope scope(device_.index());
    GPU_CALL(MemsetAsync, counters(), 0, kCounterBytes, handle());
    counters_are_zero_ = true;
  }
  return DeviceScope(device_.index());
}

void Stream::wait() {
  if (ticket_ == 0) return;
  const DeviceScope scope(device_.index());
  GPU_CALL(StreamSynchronize, handle());
  device_.backlog().close(std::exchange(ticket_, 0));
  staging_.note_idle();
  throw_reported_fault();
}

void Stream::follow_default() {
  const DeviceScope scope = queueing();
  // HIP leaves it undefined to record an event that is still pending, so each call has its own.
  const Event event = new_event();
  GPU_CALL(EventRecord, event.get(), vendor::default_stream());
  GPU_CALL(StreamWaitEvent, handle(), event.get(), 0);
}

void Stream::begin_capture() {
  const DeviceScope scope = queueing();
  auto capturing = device_.backlog().begin_capture();
  // In this mode other threads may go on allocating.
  GPU_CALL(StreamBeginCapture, handle(), GPU_API(StreamCaptureModeThreadLocal));
  capturing_ = std::move(capturing);
}

Graph Stream::end_capture() {
  const auto capturing = std::move(capturing_);
  GPU_API(Graph_t) recorded = nullptr;
  // Nothing that can fail comes first: the stream would stay in capture for ever.
  GPU_CALL(StreamEndCapture, handle(), &recorded);
  const Owned<GPU_API(Graph_t), GPU_API(GraphDestroy)> owner(recorded);
  const DeviceScope scope(device_.index());
  GPU_API(GraphExec_t) executable = nullptr;
  GPU_CALL(GraphInstantiateWithFlags, &executable, recorded, 0);
  return {decltype(Graph::executable)(executable)};
}

void Stream::launch(Graph& graph) {
  const DeviceScope scope = queueing();
  graph.last_launch = ticket_;
  GPU_CALL(GraphLaunch, graph.executable.get(), handle());
}

FaultFlag Stream::fault_flag(const char* message) {
  auto found = std::ranges::find(fault_messages_, message);
  if (found == fault_messages_.end()) found = fault_messages_.insert(found, message);
  return {static_cast<FaultRecord*>(fault_record_on_device_), found - fault_messages_.begin() + 1};
}

void Stream::throw_reported_fault() {
  const FaultRecord fault = std::exchange(*static_cast<FaultRecord*>(fault_record_.get()), {});
  if (fault.message == 0) return;
  std::string text = fault_messages_.at(fault.message - 1);
  for (const int64_t value : fault.values) {
    if (const size_t at = text.find("{}"); at != text.npos) text.replace(at, 2, cat(value));
  }
  sdk::fail(text);
}

}  // namespace oarlock::gpu
