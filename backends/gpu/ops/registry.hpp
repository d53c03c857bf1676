// Registers things under one backend's name.
#pragma once

#include "ops/device_kernel.hpp"

namespace oarlock::gpu {

class Registry {
 public:
  using Accepts = bool (*)(sdk::Op);

  Registry(sdk::Registrar& registrar, const char* backend)
      : registrar_(registrar), backend_(backend) {}

  const char* backend() const { return backend_; }
  // "cuda.layer" for "layer".
  std::string own(std::string_view name) const { return cat(backend_, ".", name); }

  // Makes `Kernel(setup, arguments...)` for each operation that it accepts.
  template <class Kernel, class... Arguments>
  void add_kernel(const std::string& op, Accepts accepts, Arguments... arguments) {
    registrar_.add_kernel(backend_, op, [=](sdk::KernelSetup& setup) {
      return accepts(setup.op()) ? std::make_unique<Kernel>(setup, arguments...) : nullptr;
    });
  }
  void add_op(std::string_view name, sdk::OpDef def);
  void add_option(std::string_view name, int32_t kind, const char* initial, const char* doc);
  // Passes run in the order of these calls.
  void add_pass(std::string_view name, const char* doc, std::function<void(sdk::Builder&)> run);

 private:
  sdk::Registrar& registrar_;
  const char* backend_;
  int32_t pass_order_ = 0;
};

inline bool any_dtype(sdk::Op /*op*/) { return true; }
// Whether kernels can compute with all operands and results.
bool has_real_dtypes(sdk::Op op);

void add_views(Registry& registry);
void add_assembly(Registry& registry);
void add_conversions(Registry& registry);
void add_elementwise(Registry& registry);
void add_layer_op(Registry& registry);
void add_layer_kernels(Registry& registry);
void add_excitation(Registry& registry);
void add_resampling(Registry& registry);
void add_lanes(Registry& registry);
void add_indexing(Registry& registry);
void add_attention(Registry& registry);
void add_recurrent(Registry& registry);

}  // namespace oarlock::gpu
