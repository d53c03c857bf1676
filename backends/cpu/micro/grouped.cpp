#include "micro/grouped.hpp"

#include "micro/simd.hpp"

namespace oarlock::cpu {
namespace {

// Leaves in the first of these sums what they all hold for each lane.
template <int kCount>
HWY_INLINE Vec cross(const Vec* sums) {
  if constexpr (kCount == 1) {
    return sums[0];
  } else {
    const hn::RebindToSigned<FloatTag> ints;
    const auto partners =
        hn::IndicesFromVec(kFloats, hn::Xor(hn::Iota(ints, 0), hn::Set(ints, kCount / 2)));
    return cross<kCount / 2>(sums) +
           hn::TableLookupLanes(cross<kCount / 2>(sums + kCount / 2), partners);
  }
}

template <int kGroup, int kPixels, bool kWhole>
HWY_INLINE void convolve_vector(const GroupedBlock& block, int64_t first, int64_t channel) {
  const int64_t lanes = block.channels - channel;
  const float* weights = block.weights + channel * (1 + block.taps * kGroup);
  Vec sums[kPixels * kGroup];
  unroll<kPixels * kGroup>(
      [&](auto i) OARLOCK_INLINE { sums[i] = i % kGroup == 0 ? load(weights) : zero(); });
  weights += kLanes;
  for (int64_t tap = 0; tap < block.taps; ++tap, weights += kGroup * kLanes) {
    Vec x[kPixels];
    unroll<kPixels>([&](auto p) OARLOCK_INLINE {
      const float* const from = block.inputs[(first + p) * block.taps + tap] + channel;
      x[p] = kWhole ? load(from) : load_first(from, lanes);
    });
    unroll<kGroup>([&](auto j) OARLOCK_INLINE {
      Vec weight = load(weights + j * kLanes);
      keep_in_register(weight);
      unroll<kPixels>([&](auto p) OARLOCK_INLINE {
        sums[p * kGroup + j] = hn::MulAdd(x[p], weight, sums[p * kGroup + j]);
      });
    });
  }
  unroll<kPixels>([&](auto p) OARLOCK_INLINE {
    const Vec sum = cross<kGroup>(sums + p * kGroup);
    float* const to = block.outputs[first + p] + channel;
    kWhole ? store(sum, to) : store_first(sum, to, lanes);
  });
}

template <int kGroup, int kPixels = std::min(8, (kRegisters - 1) / (kGroup + 1))>
void convolve_from(const GroupedBlock& block, int64_t first) {
  for (; first + kPixels <= block.pixels; first += kPixels) {
    int64_t channel = 0;
    for (; channel + kLanes <= block.channels; channel += kLanes)
      convolve_vector<kGroup, kPixels, true>(block, first, channel);
    if (channel < block.channels) convolve_vector<kGroup, kPixels, false>(block, first, channel);
  }
  if constexpr (kPixels > 1) convolve_from<kGroup, 1>(block, first);
}

void convolve(const GroupedBlock& block) {
  unroll<3>([&](auto i) {
    if constexpr (constexpr int kGroup = 2 << i; kGroup < kLanes) {
      if (block.group == kGroup) convolve_from<kGroup>(block, 0);
    }
  });
}

}  // namespace

template <>
const GroupedKernels& kernels_for<GroupedKernels, kIsa>() {
  static constexpr GroupedKernels kTable{kLanes, convolve};
  return kTable;
}

}  // namespace oarlock::cpu
