/* A plugin that goes wrong in the way that the environment variable FAULT names, after it has
 * registered a dialect and an operator. */
#include <stdlib.h>
#include <string.h>

#include "oarlock/plugin.h"

static const oar_host* host;

static int fault_is(const char* name) {
  const char* fault = getenv("FAULT");
  return fault && strcmp(fault, name) == 0;
}

static oar_error* register_all(oar_registrar* registrar) {
  const oar_registry_api* registry = host->registry;
  const oar_dialect_def dialect = {sizeof dialect, "faulty"};
  const oar_op_def op = {sizeof op, "faulty.op", "x"};
  oar_error* error = registry->add_dialect(registrar, &dialect);
  if (!error) error = registry->add_op(registrar, &op);
  if (error) return error;

  if (fault_is("half-way")) {
    const oar_string message = {"no licence", 10};
    return host->base->error_new(OAR_ERROR_INVALID, message, NULL, NULL);
  }
  if (fault_is("requirement")) return registry->require(registrar, "dialect:research");
  if (fault_is("repeated operator")) return registry->add_op(registrar, &op);
  if (fault_is("taken name")) {
    const oar_backend_def backend = {sizeof backend, "reference"};
    return registry->add_backend(registrar, &backend);
  }
  if (fault_is("signature")) {
    const oar_op_def malformed = {sizeof malformed, "faulty.other", "x; axis: integer"};
    return registry->add_op(registrar, &malformed);
  }
  if (fault_is("ignored error")) {
    const oar_kernel_def without_run = {sizeof without_run, "reference", "faulty.op"};
    host->base->error_free(registry->add_kernel(registrar, &without_run));
  }
  return NULL;
}

const oar_plugin* oar_plugin_query(const oar_host* given) {
  static oar_plugin plugin = {OAR_PLUGIN_HEADER, "faulty", "1.0", register_all};
  host = given;
  if (fault_is("major")) plugin.abi_major = OAR_ABI_MAJOR + 1;
  if (fault_is("newer minor")) plugin.abi_minor = OAR_ABI_MINOR + 1;
  return fault_is("declines") ? NULL : &plugin;
}
