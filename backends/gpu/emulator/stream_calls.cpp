// Streams, events, launches and graphs.
#include <cstring>

#include "emulator/block.hpp"
#include "emulator/machine.hpp"
#include "runtime/launch.hpp"

using namespace oarlock::gpu::emulator;

namespace {

struct alignas(64) Line {
  uintptr_t words[8];
};

// The kernel's type, out of the name of the function that was instantiated for it.
std::string kernel_name(const Entry& entry) {
  const std::string_view name = entry.name;
  const size_t start = name.find("= ") + 2;
  return std::string(name.substr(start, name.rfind(']') - start));
}

std::vector<Line> copy_parameters(const Entry& entry, const void* parameters,
                                  const Memory& memory) {
  std::vector<Line> copy(entry.parameter_bytes / sizeof(Line) + 1);
  std::memcpy(copy.data(), parameters, entry.parameter_bytes);
  entry.clear_padding(copy.data());
  for (size_t word = 0; word < entry.parameter_bytes / sizeof(uintptr_t); ++word) {
    if (!memory.is_pageable_address(copy[word / 8].words[word % 8])) continue;
    throw Failure{emulatedErrorIllegalAddress, kernel_name(entry) +
                                                   " is given the address of host memory at byte " +
                                                   std::to_string(word * sizeof(uintptr_t))};
  }
  return copy;
}

// A destroyed handle is gone, whatever the call returns.
template <class Handle>
emulatedError_t destroy(const char* function, Handle* handle) {
  return serve(function, [&](Machine&) { delete handle; }, true);
}

}  // namespace

emulatedError_t emulatedStreamCreateWithFlags(emulatedStream_t* stream, unsigned flags) {
  return serve(__func__, [&](Machine& state) {
    expect(flags == emulatedStreamNonBlocking, "only non-blocking streams are emulated");
    *stream =
        new EmulatedStream{*state.queues.insert(std::make_shared<Queue>(current_device)).first};
  });
}

emulatedError_t emulatedStreamDestroy(emulatedStream_t stream) {
  const auto body = [&](Machine& state) {
    const std::unique_ptr<EmulatedStream> owned(stream);
    state.queues.erase(stream->queue);
    expect(stream->queue->pending.empty(), "a stream is destroyed with unfinished work");
  };
  return serve(__func__, body, true);
}

emulatedError_t emulatedStreamSynchronize(emulatedStream_t stream) {
  return serve(__func__, [&](Machine& state) {
    Queue& queue = *(stream ? stream->queue : state.queue_of(nullptr));
    Machine::forbid_capture(queue);
    state.run_until(queue, queue.end());
  });
}

emulatedError_t emulatedEventCreateWithFlags(emulatedEvent_t* event, unsigned) {
  return serve(__func__, [&](Machine&) { *event = new EmulatedEvent{current_device}; });
}

emulatedError_t emulatedEventDestroy(emulatedEvent_t event) { return destroy(__func__, event); }

emulatedError_t emulatedEventRecord(emulatedEvent_t event, emulatedStream_t stream) {
  return serve(__func__, [&](Machine& state) {
    const auto& queue = state.queue_of(stream);
    Machine::forbid_capture(*queue);
    expect(event->device == queue->device, "the event and the stream are of different devices");
    event->queue = queue;
    event->position = queue->end();
  });
}

emulatedError_t emulatedEventSynchronize(emulatedEvent_t event) {
  return serve(__func__, [&](Machine& state) {
    if (event->queue) state.run_until(*event->queue, event->position);
  });
}

emulatedError_t emulatedStreamWaitEvent(emulatedStream_t stream, emulatedEvent_t event, unsigned) {
  return serve(__func__, [&](Machine& state) {
    Queue& queue = *state.queue_of(stream);
    Machine::forbid_capture(queue);
    if (event->queue) queue.add([mark = *event] { mark.queue->run_until(mark.position); });
  });
}

void emulatedConfineKernels(emulatedStream_t stream, const EmulatedRange* ranges, size_t count) {
  if (has_address_sanitizer()) stream->queue->confinement.assign(ranges, ranges + count);
}

emulatedError_t emulatedLaunchKernel(const void* entry, EmulatedExtent grid, EmulatedExtent block,
                                     void** parameters, size_t dynamic_shared_bytes,
                                     emulatedStream_t stream) {
  return serve(__func__, [&](Machine& state) {
    expect(grid.x > 0 && grid.y > 0 && grid.z > 0 && grid.y <= oarlock::gpu::kMaxGridYZ &&
               grid.z <= oarlock::gpu::kMaxGridYZ,
           "invalid grid");
    expect(block.y == 1 && block.z == 1 && dynamic_shared_bytes == 0, "the block is not emulated");
    Queue& queue = *state.queue_of(stream);
    const Launch launch{static_cast<const Entry*>(entry),
                        {grid.x, grid.y, grid.z},
                        block.x,
                        warp_size_of(queue.device),
                        queue.device == 1};
    queue.add([launch, copy = copy_parameters(*launch.entry, parameters[0], state.memory),
               ranges = queue.confinement, &memory = state.memory] {
      memory.confine_to(ranges);
      const bool ended = run_grid(launch, copy.data());
      memory.lift_confinement(ranges);
      if (ended) return;
      throw Failure{emulatedErrorLaunchFailure,
                    "not every thread of " + kernel_name(*launch.entry) +
                        " reaches a barrier or shuffle at which others wait"};
    });
  });
}

emulatedError_t emulatedStreamBeginCapture(emulatedStream_t stream, int mode) {
  return serve(__func__, [&](Machine& state) {
    expect(stream && mode == emulatedStreamCaptureModeThreadLocal, "the capture is not emulated");
    Queue& queue = *state.queue_of(stream);
    Machine::forbid_capture(queue);
    queue.capture.emplace();
  });
}

emulatedError_t emulatedStreamEndCapture(emulatedStream_t stream, emulatedGraph_t* graph) {
  std::optional<Capture> capture;
  const auto body = [&](Machine&) {
    capture.swap(stream->queue->capture);
    expect(capture && capture->thread == std::this_thread::get_id(),
           "this thread is not capturing the stream");
    expect(!capture->is_spoilt, "an earlier call has spoilt the capture",
           emulatedErrorStreamCaptureUnsupported);
  };
  const emulatedError_t status = serve(__func__, body, true);
  *graph = status == emulatedSuccess
               ? new EmulatedGraph{std::make_shared<std::vector<Work>>(std::move(capture->work))}
               : nullptr;
  return status;
}

emulatedError_t emulatedGraphInstantiateWithFlags(emulatedGraphExec_t* executable,
                                                  emulatedGraph_t graph, uint64_t) {
  return serve(__func__, [&](Machine&) {
    *executable = new EmulatedGraph{std::make_shared<std::vector<Work>>(*graph->work)};
  });
}

emulatedError_t emulatedGraphLaunch(emulatedGraphExec_t executable, emulatedStream_t stream) {
  return serve(__func__, [&](Machine& state) {
    state.queue_of(stream)->add([graph = std::weak_ptr(executable->work)] {
      const auto steps = graph.lock();
      expect(steps != nullptr, "a graph was destroyed during its launch",
             emulatedErrorLaunchFailure);
      for (const Work& step : *steps) step();
    });
  });
}

emulatedError_t emulatedGraphDestroy(emulatedGraph_t graph) { return destroy(__func__, graph); }

emulatedError_t emulatedGraphExecDestroy(emulatedGraphExec_t executable) {
  return destroy(__func__, executable);
}
