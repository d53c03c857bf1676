#include "kernels.hpp"

OARLOCK_PLUGIN("reference", "0.1.0", registrar) {
  using namespace oarlock::reference;
  registrar.add_backend({.name = "reference",
                         .doc = "Plain loops: the meaning of each operator.",
                         .fallback_priority = 1});
  Kernels kernels(registrar);
  add_binary(kernels);
  add_unary(kernels);
  add_movement(kernels);
  add_indexing(kernels);
  add_reductions(kernels);
  add_normalisation(kernels);
  add_matrices(kernels);
  add_recurrent(kernels);
  add_convolution(kernels);
  add_pooling(kernels);
  add_sampling(kernels);
  add_control_flow(kernels);
}
