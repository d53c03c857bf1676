#include "general/registration.hpp"

namespace oarlock::cpu {

void add_general_operators(sdk::Registrar& registrar) {
  for (const auto add :
       {add_elementwise, add_elementwise_fusion, add_views, add_assembly, add_pad, add_gather,
        add_reductions, add_softmax, add_layer_norm, add_group_norm, add_pools, add_resize,
        add_grid_sample, add_matmul, add_attention, add_rnn}) {
    add(registrar);
  }
}

}  // namespace oarlock::cpu
