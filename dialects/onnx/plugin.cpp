#include "oarlock/sdk/plugin.hpp"

#include "operators.hpp"

OARLOCK_PLUGIN("onnx", "0.1.0", registrar) {
  using namespace oarlock::onnx;
  registrar.add_dialect({.name = "onnx",
                         .doc = "The operators of ONNX's default domain.",
                         .flags = OAR_DIALECT_SOURCE});
  Operators ops(registrar);
  for (const auto add :
       {add_activations, add_arithmetic, add_attention, add_control_flow, add_convolutions,
        add_creation, add_einsum, add_indexing, add_losses, add_matrices, add_normalisation,
        add_pooling, add_quantisation, add_recurrent, add_reductions, add_resampling, add_shapes}) {
    add(ops);
  }
  add_suppression(registrar);
}
