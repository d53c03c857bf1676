// Attention on f32 heads of a known, modest depth. Any other is decomposed.
#include "device/attention.hpp"

#include "ops/loops.hpp"
#include "ops/registry.hpp"

namespace oarlock::gpu {
namespace {

enum Operand { kQ, kK, kV, kMask, kOperandCount };

bool fits_shared_memory(sdk::Op op) {
  const auto fits = [](int64_t depth) { return depth >= 0 && depth <= Attention::kMaxDepth; };
  return op.result().dtype() == DType::kF32 && fits(op.operand(kQ).dim(-1)) &&
         fits(op.operand(kV).dim(-1));
}

class AttentionKernel final : public DeviceKernel {
 public:
  explicit AttentionKernel(sdk::KernelSetup& setup)
      : scale_(static_cast<float>(setup.op().float_attr("scale"))) {
    for (size_t i = 0; i < kOperandCount; ++i) setup.operand_takes(i, sdk::kStrided);
    setup.result_takes(0, sdk::kStrided);
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor y = call.result();
    const size_t rank = y.rank();
    std::vector<Dims> strides;
    const auto matrix = [&]<class Float>(StridedMatrix<Float>& described, sdk::Tensor tensor) {
      const Dims& own =
          strides.emplace_back(tensor ? strides_of(tensor, rank) : Dims::filled(rank, 0));
      described = {tensor ? tensor.data<Float>() : nullptr, static_cast<int>(own[rank - 2]),
                   static_cast<int>(own[rank - 1])};
    };
    Attention attention{.queries = static_cast<int>(y.dim(-2)),
                        .keys = static_cast<int>(call.operand(kK).dim(-2)),
                        .depth = static_cast<int>(call.operand(kK).dim(-1)),
                        .value_depth = static_cast<int>(y.dim(-1)),
                        .scale = scale_};
    matrix(attention.q, call.operand(kQ));
    matrix(attention.k, call.operand(kK));
    matrix(attention.v, call.operand(kV));
    matrix(attention.mask, call.operand(kMask));
    matrix(attention.y, y);
    attention.heads = Loops(y.dims().first(rank - 2), strides).nest<kOperandCount + 1>();
    launch_attention(stream_of(call), attention);
  }

 private:
  float scale_;
};

}  // namespace

void add_attention(Registry& registry) {
  registry.add_kernel<AttentionKernel>("tensor.attention", fits_shared_memory);
}

}  // namespace oarlock::gpu
