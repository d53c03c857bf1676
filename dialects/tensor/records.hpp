// The families of operators. docs/tensor-dialect.md is their contract.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::tensor {

using namespace sdk;

void add_elementwise(Registrar& registrar);
void add_activations(Registrar& registrar);
void add_shapes(Registrar& registrar);
void add_slicing(Registrar& registrar);
void add_indexing(Registrar& registrar);
void add_reductions(Registrar& registrar);
void add_normalisation(Registrar& registrar);
void add_matrices(Registrar& registrar);
void add_windows(Registrar& registrar);
void add_sampling(Registrar& registrar);
void add_control_flow(Registrar& registrar);

}  // namespace oarlock::tensor
