#include "records.hpp"

OARLOCK_PLUGIN("tensor", "0.1.0", registrar) {
  using namespace oarlock::tensor;
  registrar.add_dialect({.name = "tensor", .doc = "The operators that backends implement."});
  add_elementwise(registrar);
  add_activations(registrar);
  add_shapes(registrar);
  add_slicing(registrar);
  add_indexing(registrar);
  add_reductions(registrar);
  add_normalisation(registrar);
  add_matrices(registrar);
  add_windows(registrar);
  add_sampling(registrar);
  add_control_flow(registrar);
}
