// Most operators are differentiated through their lowerings. These have rules of their own: Paddle
// treats a kink otherwise than the lowering would, the lowering would give NaN, or there is none.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::paddle {

// Null for any other operator. The name has no "paddle." before it.
sdk::GradientRule own_gradient(std::string_view name);

// Tells fine-tuning which parameters are not weights.
void add_training_interface(sdk::Registrar& registrar);

}  // namespace oarlock::paddle
