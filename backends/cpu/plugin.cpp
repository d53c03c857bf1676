// The cpu backend: vectorised, threaded kernels, and the passes that fuse operations for them.
#include "backward/registration.hpp"
#include "conv_ops/registration.hpp"
#include "drivers/weight_memory.hpp"
#include "emit/emit.hpp"
#include "factored/factored_conv.hpp"
#include "general/registration.hpp"
#include "micro/isa.hpp"

namespace oarlock::cpu {
namespace {

oar_error* open_backend(void* /*data*/, int32_t index, const oar_options* /*options*/,
                        void** out_state) {
  return sdk::guard([&] {
    sdk::require(index == 0, "there is no cpu:", index);
    active_isa();  // Reports a bad OARLOCK_MAX_ISA before any kernel runs.
    *out_state = new conv::WeightPool;
  });
}

void close_backend(void* state) { delete static_cast<conv::WeightPool*>(state); }

}  // namespace
}  // namespace oarlock::cpu

OARLOCK_PLUGIN("cpu", "0.1.0", registrar) {
  using namespace oarlock::cpu;
  registrar.add_backend({.name = "cpu",
                         .doc = "Tuned kernels for x86-64 and AArch64.",
                         .fallback_priority = 100,
                         .open = open_backend,
                         .close = close_backend});
  registrar.add_dialect({.name = "cpu", .doc = "The fused operators of the cpu backend."});
  conv::add_chain_op(registrar);
  conv::add_conv_kernels(registrar);
  conv::add_filter_cropping(registrar);
  conv::add_epilogue_fusion(registrar);
  conv::add_chain_linking(registrar);
  add_factored_conv_op(registrar);
  add_factoring_pass(registrar);
  add_general_operators(registrar);
  oarlock::sdk::add_emit_cpp<emit_cpp>(registrar, "cpu");
  add_conv_filter_gradient(registrar);
  add_pool_gradient(registrar);
}
