// The entry of cuda.so, hip.so and emulated.so.
#include "ops/registration.hpp"
#include "runtime/backend.hpp"
#include "vendor.hpp"

OARLOCK_PLUGIN(OARLOCK_GPU_PLUGIN_NAME, "0.1.0", registrar) {
  using namespace oarlock::gpu;
  registrar.require("dialect:tensor");
  add_backend(registrar, vendor::kName);
  add_operators(registrar, vendor::kName);
}
