// A backend that is compiled for each set of shapes, and leaves every operator to the CPU.

#include "oarlock/sdk/plugin.hpp"

OARLOCK_PLUGIN("fixed_shapes", "1.0", registrar) {
  registrar.add_backend({.name = "fixed", .describe = [](void* /*state*/, oar_target* target) {
                           target->flags = OAR_TARGET_FIXED_SHAPES;
                         }});
}
