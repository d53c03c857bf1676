// The emulated device's runtime library: the calls that runtime/ makes, with CUDA's signatures and
// the strictest reading of CUDA's and HIP's manuals.
//
// Queued work is done only when something waits for it. Device memory starts as NaNs, and the
// host's own code cannot touch it.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

enum emulatedError_t {
  emulatedSuccess = 0,
  emulatedErrorInvalidValue = 1,
  emulatedErrorMemoryAllocation = 2,
  emulatedErrorInitializationError = 3,
  emulatedErrorUnloading = 4,
  emulatedErrorInsufficientDriver = 35,
  emulatedErrorNoDevice = 100,
  emulatedErrorNoKernelImageForDevice = 209,
  emulatedErrorIllegalAddress = 700,
  emulatedErrorLaunchFailure = 719,
  emulatedErrorStreamCaptureUnsupported = 900,
};
enum emulatedMemcpyKind {
  emulatedMemcpyHostToDevice = 1,
  emulatedMemcpyDeviceToHost = 2,
  emulatedMemcpyDeviceToDevice = 3,
};
enum { emulatedStreamNonBlocking = 1, emulatedStreamCaptureModeThreadLocal = 1 };
enum { emulatedEventDisableTiming = 2 };

using emulatedStream_t = struct EmulatedStream*;  // Null is the current device's default stream.
using emulatedEvent_t = struct EmulatedEvent*;
using emulatedGraph_t = struct EmulatedGraph*;
using emulatedGraphExec_t = struct EmulatedGraph*;
struct EmulatedExtent {
  int x, y, z;
};
struct EmulatedRange {
  const char* begin;
  const char* end;  // Null for one that runs up to the next range, or to its allocation's end.
};

// The text of the thread's latest failure.
const char* emulatedGetErrorString(emulatedError_t error);
emulatedError_t emulatedGetLastError();

// Device 0 has warps of 32. Device 1 has warps of 64, and runs blocks and threads backwards.
emulatedError_t emulatedGetDeviceCount(int* count);
emulatedError_t emulatedGetWarpSize(int* warp_size, int device);
emulatedError_t emulatedGetDevice(int* device);
emulatedError_t emulatedSetDevice(int device);
emulatedError_t emulatedDeviceSynchronize();

emulatedError_t emulatedMalloc(void** memory, size_t bytes);
emulatedError_t emulatedFree(void* memory);
emulatedError_t emulatedMemGetInfo(size_t* available, size_t* total);
emulatedError_t emulatedHostAlloc(void** memory, size_t bytes);
emulatedError_t emulatedFreeHost(void* memory);
emulatedError_t emulatedHostGetDevicePointer(void** on_device, void* memory, unsigned flags);

emulatedError_t emulatedStreamCreateWithFlags(emulatedStream_t* stream, unsigned flags);
emulatedError_t emulatedStreamDestroy(emulatedStream_t stream);
emulatedError_t emulatedStreamSynchronize(emulatedStream_t stream);
emulatedError_t emulatedStreamWaitEvent(emulatedStream_t stream, emulatedEvent_t event,
                                        unsigned flags);
emulatedError_t emulatedEventCreateWithFlags(emulatedEvent_t* event, unsigned flags);
emulatedError_t emulatedEventDestroy(emulatedEvent_t event);
emulatedError_t emulatedEventRecord(emulatedEvent_t event, emulatedStream_t stream);
emulatedError_t emulatedEventSynchronize(emulatedEvent_t event);

// The host's side must be pinned.
emulatedError_t emulatedMemcpyAsync(void* to, const void* from, size_t bytes,
                                    emulatedMemcpyKind kind, emulatedStream_t stream);
emulatedError_t emulatedMemsetAsync(void* to, int value, size_t bytes, emulatedStream_t stream);
emulatedError_t emulatedLaunchKernel(const void* entry, EmulatedExtent grid, EmulatedExtent block,
                                     void** parameters, size_t dynamic_shared_bytes,
                                     emulatedStream_t stream);

emulatedError_t emulatedStreamBeginCapture(emulatedStream_t stream, int mode);
emulatedError_t emulatedStreamEndCapture(emulatedStream_t stream, emulatedGraph_t* graph);
emulatedError_t emulatedGraphInstantiateWithFlags(emulatedGraphExec_t* executable,
                                                  emulatedGraph_t graph, uint64_t flags);
emulatedError_t emulatedGraphLaunch(emulatedGraphExec_t executable, emulatedStream_t stream);
emulatedError_t emulatedGraphDestroy(emulatedGraph_t graph);
emulatedError_t emulatedGraphExecDestroy(emulatedGraphExec_t executable);

// Under AddressSanitizer, the stream's next kernels may touch only these parts of the allocations
// that hold them.
void emulatedConfineKernels(emulatedStream_t stream, const EmulatedRange* ranges, size_t count);

// For tests. `call` is a name such as "Malloc", or "" for any. After `skipped` more such calls,
// one fails; a negative number cancels that.
void emulatedInjectFailure(const char* call, int skipped, emulatedError_t error);
int64_t emulatedCallCount(const char* call);
void emulatedSetCapacity(size_t bytes);
}
#pragma GCC visibility pop
