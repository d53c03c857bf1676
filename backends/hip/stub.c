/* Announces the backend, so that only a session on "hip" loads a GPU library. */
#include "oarlock/plugin.h"

static const oar_host* host;

static oar_error* register_all(oar_registrar* registrar) {
  return host->registry->announce_backend(registrar, "hip", "AMD GPUs.", "../backends/hip.so");
}

const oar_plugin* oar_plugin_query(const oar_host* given) {
  static const oar_plugin plugin = {OAR_PLUGIN_HEADER, "hip_stub", "0.1.0", register_all};
  host = given;
  return &plugin;
}
