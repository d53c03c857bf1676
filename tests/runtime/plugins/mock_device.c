/* A device in plain C99 with memory of its own. Its addresses are not the host's, so a host that
 * touches them without a copy crashes. It adds and multiplies f32 tensors of one shape. */
#include <stdlib.h>
#include <string.h>

#include "oarlock/plugin.h"

#define DEVICE_BIT ((uintptr_t)1 << 54)

static const oar_host* host;

static oar_error* fail(const char* message) {
  const oar_string text = {message, strlen(message)};
  return host->base->error_new(OAR_ERROR_DEVICE, text, NULL, NULL);
}

static void* across(const void* address) { return (void*)((uintptr_t)address ^ DEVICE_BIT); }

static oar_error* open_device(void* data, int32_t index, const oar_options* options, void** state) {
  const oar_string name = {"mock.broken", 11};
  const int64_t* broken = host->ir->attr_info(host->ir->option(options, name))->data;
  *state = data;
  return *broken ? fail("the device is broken") : index > 1 ? fail("there are two devices") : NULL;
}

static oar_error* allocate(void* state, size_t bytes, void** out) {
  void* memory = calloc(bytes, 1);
  (void)state;
  if (!memory) return fail("out of device memory");
  *out = across(memory);
  return NULL;
}

static void deallocate(void* state, void* memory) {
  (void)state;
  free(across(memory));
}

static oar_error* copy(void* state, void* stream, void* to, const void* from, size_t bytes,
                       int32_t direction) {
  (void)state;
  (void)stream;
  if (direction == OAR_COPY_TO_DEVICE) {
    memcpy(across(to), from, bytes);
  } else {
    memcpy(direction == OAR_COPY_ON_DEVICE ? across(to) : to, across(from), bytes);
  }
  return NULL;
}

static oar_error* stream_new(void* state, void** out) {
  (void)state;
  *out = malloc(1);
  return NULL;
}

static void stream_free(void* state, void* stream) {
  (void)state;
  free(stream);
}

static oar_error* stream_wait(void* state, void* stream) {
  (void)state;
  return stream ? NULL : fail("there is no stream to wait for");
}

static int64_t count_of(const oar_tensor* tensor) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < tensor->rank; ++axis) count *= tensor->shape[axis];
  return count;
}

static oar_error* create(void* data, oar_kernel_setup* setup) {
  const oar_value* result = host->ir->op_info(setup->op)->results[0];
  const oar_dtype dtype = host->ir->type_info(host->ir->value_type(result))->dtype;
  setup->declined = dtype.code != OAR_FLOAT || dtype.bits != 32;
  setup->state = data;
  return NULL;
}

static oar_error* run(const void* multiplies, const oar_call* call) {
  const float* a = across(call->operands[0].data);
  const float* b = across(call->operands[1].data);
  float* out = across(call->results[0].data);
  const int64_t count = count_of(&call->results[0]);
  if (!call->stream) return fail("the kernel has no stream");
  if (count_of(&call->operands[0]) != count || count_of(&call->operands[1]) != count) {
    return fail("the mock device does not broadcast");
  }
  for (int64_t i = 0; i < count; ++i) out[i] = multiplies ? a[i] * b[i] : a[i] + b[i];
  return NULL;
}

static oar_error* register_all(oar_registrar* registrar) {
  static char yes;
  const oar_backend_def backend = {.struct_size = sizeof backend,
                                   .name = "mock",
                                   .device_type = OAR_DEVICE_OTHER,
                                   .open = open_device,
                                   .allocate = allocate,
                                   .deallocate = deallocate,
                                   .copy = copy,
                                   .stream_new = stream_new,
                                   .stream_free = stream_free,
                                   .stream_wait = stream_wait};
  const oar_option_def option = {sizeof option, "mock.broken", "Fails to open.", OAR_ATTR_BOOL,
                                 "false"};
  /* As a plugin from a header without the last fields would fill it. */
  oar_kernel_def kernel = {.struct_size = offsetof(oar_kernel_def, view),
                           .backend = "mock",
                           .op = "tensor.add",
                           .create = create,
                           .run = run};
  oar_error* error = host->registry->add_backend(registrar, &backend);
  if (!error) error = host->registry->add_option(registrar, &option);
  if (!error) error = host->registry->add_kernel(registrar, &kernel);
  kernel.op = "tensor.mul";
  kernel.data = &yes;
  return error ? error : host->registry->add_kernel(registrar, &kernel);
}

const oar_plugin* oar_plugin_query(const oar_host* given) {
  static const oar_plugin plugin = {OAR_PLUGIN_HEADER, "mock_device", "1.0", register_all};
  host = given;
  return &plugin;
}
