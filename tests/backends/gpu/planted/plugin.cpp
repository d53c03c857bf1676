#include <map>

#include "mirror.hpp"
#include "runtime/backend.hpp"
#include "runtime/host.hpp"

namespace oarlock::gpu::planted {
namespace {

const std::map<std::string_view, Fault> kFaults = {
    {"none", Fault::kNone},
    {"read past end", Fault::kReadPastEnd},
    {"write past end", Fault::kWritePastEnd},
    {"write before start", Fault::kWriteBeforeStart},
    {"wild write", Fault::kWildWrite},
    {"shared past end", Fault::kSharedPastEnd},
    {"misaligned vector", Fault::kMisalignedVector},
    {"missing barrier", Fault::kMissingBarrier},
    {"unwritten shared", Fault::kUnwrittenShared},
    {"unwritten result", Fault::kUnwrittenResult},
    {"divergent barrier", Fault::kDivergentBarrier},
    {"divergent shuffle", Fault::kDivergentShuffle},
    {"warp of 32", Fault::kWarpOf32},
    {"host pointer", Fault::kHostPointer},
    {"host reads device", Fault::kHostReadsDevice},
    {"huge grid", Fault::kHugeGrid},
};

class MirrorKernel : public sdk::Kernel {
 public:
  explicit MirrorKernel(Fault fault) : fault_(fault) {}

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0);
    sdk::require(x.dtype() == DType::kF32 && x.dim(-1) == kRowLength,
                 "it takes rows of 128 floats");
    const float* source = x.data<float>();
    if (fault_ == Fault::kHostReadsDevice) sdk::require(*source >= 0, "the first is negative");
    const float on_host[kRowLength] = {};
    if (fault_ == Fault::kHostPointer) source = on_host;
    mirror(stream_of(call), source, call.result().data<float>(), x.count() / kRowLength, fault_);
  }

 private:
  Fault fault_;
};

class CopyKernel : public sdk::Kernel {
  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0);
    copy_on_device(stream_of(call), call.result().data(), x.data(), x.bytes());
  }
};

void like_operand(sdk::ShapeQuery& query) {
  query.set_result(query.operand(0).dtype(), query.operand(0).dims());
}

}  // namespace
}  // namespace oarlock::gpu::planted

OARLOCK_PLUGIN("planted", "0.1.0", registrar) {
  using namespace oarlock;
  using namespace oarlock::gpu::planted;
  gpu::add_backend(registrar, "planted");
  registrar.add_dialect({.name = "planted"});
  registrar.add_op({.name = "planted.copy", .signature = "x", .shape_rule = like_operand});
  registrar.add_kernel("planted", "planted.copy",
                       [](sdk::KernelSetup&) { return std::make_unique<CopyKernel>(); });
  registrar.add_op(
      {.name = "planted.mirror", .signature = "x; fault: string", .shape_rule = like_operand});
  registrar.add_kernel("planted", "planted.mirror", [](sdk::KernelSetup& setup) {
    return std::make_unique<MirrorKernel>(kFaults.at(setup.op().string_attr("fault")));
  });
}
