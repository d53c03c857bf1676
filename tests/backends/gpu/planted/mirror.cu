#include "mirror.hpp"
#include "runtime/portable.hpp"

namespace oarlock::gpu::planted {
namespace {

struct Mirror {
  static constexpr int kThreads = kRowLength;
  struct Shared {
    float warp_sums[kThreads / kMinWarpSize];
    float row[kThreads];
  };

  const float* x;
  float* y;
  Fault fault;
  FaultFlag negative;

  GPU_DEVICE void operator()(Shared& shared) const {
    const int thread = thread_index();
    const int64_t index = global_index<kThreads>();
    float value = x[index + (fault == Fault::kReadPastEnd)];
    if (fault == Fault::kMisalignedVector) {
      value = (*reinterpret_cast<const Vector<float, 4>*>(x + 1))[0];
    }
    if (value < 0) negative.raise(thread, block_x());
    if (fault == Fault::kDivergentShuffle && thread == 5) return;

    const int width = fault == Fault::kWarpOf32 ? 32 : warp_size();
    float sum = value;
    for (int mask = 1; mask < width; mask *= 2) sum += shuffle_xor(sum, mask);
    if (lane_index() == 0) shared.warp_sums[warp_index()] = sum;
    if (fault != Fault::kUnwrittenShared || thread != 5) {
      shared.row[thread + (fault == Fault::kSharedPastEnd)] = value;
    }
    if (fault == Fault::kDivergentBarrier && thread >= kMaxWarpSize) return;
    if (fault != Fault::kMissingBarrier) sync_block();

    float result = shared.row[kThreads - 1 - thread];
    for (int warp = 0; warp < kThreads / warp_size(); ++warp) result += shared.warp_sums[warp];
    if (fault == Fault::kUnwrittenResult && thread == 5) return;
    const int offset = (fault == Fault::kWritePastEnd) - (fault == Fault::kWriteBeforeStart);
    y[index + (fault == Fault::kWildWrite ? int64_t{1} << 30 : offset)] = result;
  }
};

}  // namespace

void mirror(Stream& stream, const float* x, float* y, int64_t rows, Fault fault) {
  const FaultFlag negative = fault_flag(stream, "element {} of row {} is negative");
  launch(stream, {rows, fault == Fault::kHugeGrid ? kMaxGridYZ + 1 : 1},
         Mirror{x, y, fault, negative});
}

}  // namespace oarlock::gpu::planted
