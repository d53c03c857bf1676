#include "oarlock/sdk/plugin.hpp"

#include "gradients.hpp"
#include "operators.hpp"

OARLOCK_PLUGIN("paddle", "0.1.0", registrar) {
  using namespace oarlock::paddle;
  registrar.add_dialect({.name = "paddle",
                         .doc = "PaddlePaddle's operators, as PIR 3.3 names them.",
                         .flags = OAR_DIALECT_SOURCE});
  add_training_interface(registrar);
  Operators ops(registrar);
  for (const auto add : {add_activations,
                         add_anchors,
                         add_arithmetic,
                         add_boxes,
                         add_control_flow,
                         add_convolutions,
                         add_creation,
                         add_decoding,
                         add_diagonals,
                         add_einsum,
                         add_fused,
                         add_indexing,
                         add_linear_algebra,
                         add_lists,
                         add_lod,
                         add_logic,
                         add_losses,
                         add_math,
                         add_matrices,
                         add_normalisation,
                         add_pool_indices,
                         add_pooling,
                         add_proposals,
                         add_quantisation,
                         add_rearrangement,
                         add_recurrent,
                         add_reductions,
                         add_region_pooling,
                         add_resampling,
                         add_sequences,
                         add_shapes,
                         add_slicing,
                         add_sorting,
                         add_special_functions,
                         add_suppression}) {
    add(ops);
  }
}
