#include "general/registration.hpp"

namespace oarlock::cpu {

void add_general_operators(sdk::Registrar& registrar) {
  for (const auto add : {add_elementwise, add_elementwise_fusion, add_layer_norm,
                         add_pool_splitting, add_movement_kernels, add_arithmetic_kernels}) {
    add(registrar);
  }
}

}  // namespace oarlock::cpu
