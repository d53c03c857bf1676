#include "ops/registration.hpp"

#include <algorithm>

#include "ops/functions.hpp"
#include "ops/registry.hpp"
#include "passes/fusions.hpp"

namespace oarlock::gpu {

void Registry::add_op(std::string_view name, sdk::OpDef def) {
  const std::string full_name = own(name);
  def.name = full_name;
  registrar_.add_op(std::move(def));
}

void Registry::add_option(std::string_view name, int32_t kind, const char* initial,
                          const char* doc) {
  registrar_.add_option(
      {.name = own(name).c_str(), .doc = doc, .kind = kind, .default_value = initial});
}

void Registry::add_pass(std::string_view name, const char* doc,
                        std::function<void(sdk::Builder&)> run) {
  registrar_.add_pass({
      .name = cat(backend_, "-", name).c_str(),
      .doc = doc,
      .stage = OAR_STAGE_BACKEND,
      .order = pass_order_ += 100,
      .backend = backend_,
      .run = std::move(run),
  });
}

bool has_real_dtypes(sdk::Op op) {
  // The other kernels hold every integer as an i64, and would misorder the upper half of u64.
  const bool takes_u64 = op.is("tensor.cast") || step_of(op);
  const auto is_real = [&](sdk::Value value) {
    if (value && value.dtype() == DType::kU64) return takes_u64;
    return !value || is_float(value.dtype()) || is_integer(value.dtype()) ||
           value.dtype() == DType::kBool;
  };
  return std::ranges::all_of(op.operands(), is_real) && std::ranges::all_of(op.results(), is_real);
}

void add_operators(sdk::Registrar& registrar, const char* backend) {
  registrar.add_dialect({.name = backend, .doc = "The fused operators of a GPU backend."});
  Registry registry(registrar, backend);
  for (const auto add :
       {add_views, add_assembly, add_conversions, add_elementwise, add_layer_op, add_layer_kernels,
        add_excitation, add_resampling, add_lanes, add_indexing, add_attention, add_recurrent}) {
    add(registry);
  }
  const auto making = [&](const char* op, void (*fuse)(sdk::Builder&, const std::string&)) {
    return [fuse, name = registry.own(op)](sdk::Builder& builder) { fuse(builder, name); };
  };
  registry.add_pass("widen-layers",
                    "Gives convolutions and matmuls of 16-bit floats to the f32 kernels.",
                    widen_layers);
  registry.add_pass("fuse-excitations",
                    "Computes the gate of a squeeze-and-excitation block in two launches.",
                    making("excitation", fuse_excitations));
  registry.add_pass("fuse-layers",
                    "Fuses gates, bias, activation, affine and residual into convolutions and "
                    "matmuls.",
                    making("layer", fuse_layers));
  registry.add_pass("fuse-elementwise", "Runs connected elementwise operators in one launch.",
                    making("elementwise", fuse_elementwise));
}

}  // namespace oarlock::gpu
