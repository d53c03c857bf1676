// Announces the backends that are large or need a vendor's libraries, so that only a session that
// chooses one loads it. Those that were not built are announced too: they can be installed later.
#include "oarlock/sdk/plugin.hpp"

OARLOCK_PLUGIN("optional", "0.1.0", registrar) {
  registrar.announce_backend("cuda", "NVIDIA GPUs.", "../backends/cuda.so");
  registrar.announce_backend("hip", "AMD GPUs.", "../backends/hip.so");
  registrar.announce_backend("onednn", "Kernels from oneDNN.", "../backends/onednn.so");
}
