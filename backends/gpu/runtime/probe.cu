#include "runtime/portable.hpp"
#include "runtime/probe.hpp"

namespace oarlock::gpu {
namespace {

struct CountLanes {
  static constexpr int kThreads = kMaxWarpSize;
  int* result;

  GPU_DEVICE void operator()() const {
    int lanes = 1;
    for (int mask = 1; mask < warp_size(); mask *= 2) lanes += shuffle_xor(lanes, mask);
    if (thread_index() == 0) *result = lanes;
  }
};

}  // namespace

void count_lanes(Stream& stream, int* result) { launch(stream, {}, CountLanes{result}); }

}  // namespace oarlock::gpu
