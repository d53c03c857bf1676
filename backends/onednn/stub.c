/* Stands for the onednn backend until it is chosen, so that other sessions do not load oneDNN. */
#include "oarlock/plugin.h"

static const oar_host* host;

static oar_error* register_all(oar_registrar* registrar) {
  return host->registry->announce_backend(registrar, "onednn", "Kernels from oneDNN.",
                                          "../backends/onednn.so");
}

const oar_plugin* oar_plugin_query(const oar_host* given) {
  static const oar_plugin plugin = {OAR_PLUGIN_HEADER, "onednn_stub", "0.1.0", register_all};
  host = given;
  return &plugin;
}
