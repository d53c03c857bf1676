#include <vector>

#include "oarlock/sdk/tensor.hpp"
#include "runtime/calls.hpp"
#include "runtime/portable.hpp"

namespace oarlock::gpu {

uint16_t target::float_to_half(float value) { return float_to_f16(value); }
float target::half_to_float(uint16_t bits) { return f16_to_float(bits); }

namespace vendor {
namespace {

// Kernels split their work by this number. It is an H100's, so that tests take the same paths.
constexpr int kMultiprocessors = 132;

void add_ranges(std::vector<EmulatedRange>& ranges, std::span<const oar_tensor> tensors) {
  for (const oar_tensor& abi : tensors) {
    const sdk::Tensor tensor(&abi);
    if (!tensor || !tensor.data() || tensor.count() == 0) continue;
    const auto element_bytes = static_cast<int64_t>(size_of(tensor.dtype()));
    EmulatedRange range{tensor.data<char>(), tensor.data<char>() + element_bytes};
    for (size_t axis = 0; axis < tensor.rank(); ++axis) {
      const int64_t reach = (tensor.dims()[axis] - 1) * tensor.strides()[axis] * element_bytes;
      (reach < 0 ? range.begin : range.end) += reach;
    }
    ranges.push_back(range);
  }
}

}  // namespace

void require_driver() {}

Properties properties(int index) {
  int warp_size = 0;
  GPU_CALL(GetWarpSize, &warp_size, index);
  return {cat("Emulated GPU with warps of ", warp_size), "emulated", kMultiprocessors, warp_size};
}

void declare_tensors(StreamHandle stream, const oar_call& call) {
  std::vector<EmulatedRange> ranges;
  add_ranges(ranges, {call.operands, call.operand_count});
  add_ranges(ranges, {call.results, call.result_count});
  // The call does not say where its scratch ends.
  if (call.scratch) ranges.push_back({static_cast<const char*>(call.scratch), nullptr});
  emulatedConfineKernels(stream, ranges.data(), ranges.size());
}

}  // namespace vendor
}  // namespace oarlock::gpu
