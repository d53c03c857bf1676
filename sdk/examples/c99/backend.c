/* A backend in plain C99 that computes in host memory. It has matrix products and ReLU on f32, and
 * oarlock runs the rest of a model on the CPU. Without CMake:
 *
 *   cc -std=c99 -O2 -shared -fPIC $(pkg-config --cflags oarlock-sdk) backend.c -o c99.so
 */
#include <stdlib.h>
#include <string.h>

#include "oarlock/plugin.h"

static const oar_host* host;

static oar_string text(const char* characters) {
  const oar_string string = {characters, strlen(characters)};
  return string;
}

static const oar_type_info* operand_type(const oar_op* op, size_t index) {
  return host->ir->type_info(host->ir->value_type(host->ir->op_info(op)->operands[index]));
}

static int is_f32(const oar_type_info* type) {
  return type->dtype.code == OAR_FLOAT && type->dtype.bits == 32;
}

static int flag(const oar_op* op, const char* name) {
  return *(const int64_t*)host->ir->attr_info(host->ir->op_attr(op, text(name)))->data != 0;
}

/* The product of a tensor's first `axes` sizes. */
static int64_t count_of(const oar_tensor* tensor, int32_t axes) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < axes; ++axis) count *= tensor->shape[axis];
  return count;
}

/* A kernel is created once for each operation. It may decline, and say what layouts it takes. */
static oar_error* relu_create(void* data, oar_kernel_setup* setup) {
  (void)data;
  setup->declined = !is_f32(operand_type(setup->op, 0));
  setup->operand_flags[0] = OAR_OPERAND_OVERWRITABLE;
  return NULL;
}

static oar_error* relu_run(const void* state, const oar_call* call) {
  const float* x = call->operands[0].data;
  float* y = call->results[0].data;
  const int64_t count = count_of(call->results, call->results[0].rank);
  (void)state;
  for (int64_t i = 0; i < count; ++i) y[i] = x[i] < 0 ? 0 : x[i];
  return NULL;
}

/* The state of a matrix product, which never changes after `create`. */
typedef struct {
  int transpose_b;
} matmul;

static oar_error* matmul_create(void* data, oar_kernel_setup* setup) {
  const oar_type_info* b = operand_type(setup->op, 1);
  matmul* state = NULL;
  (void)data;
  setup->declined = !is_f32(b) || b->dims.size != 2 || flag(setup->op, "transpose_a");
  if (setup->declined) return NULL;
  state = malloc(sizeof *state);
  if (!state) return host->base->error_new(OAR_ERROR_MEMORY, text("out of memory"), NULL, NULL);
  state->transpose_b = flag(setup->op, "transpose_b");
  setup->state = state;
  setup->operand_flags[1] = OAR_TAKES_STRIDED;
  return NULL;
}

typedef struct {
  const matmul* state;
  const oar_call* call;
} matmul_job;

static void matmul_row(void* data, size_t row, size_t thread) {
  const matmul_job* job = data;
  const oar_tensor *a = job->call->operands, *b = a + 1, *y = job->call->results;
  const int64_t depth = a->shape[a->rank - 1], columns = y->shape[y->rank - 1];
  const int64_t down = b->strides[job->state->transpose_b];
  const int64_t across = b->strides[!job->state->transpose_b];
  (void)thread;
  for (int64_t column = 0; column < columns; ++column) {
    float sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      sum += ((const float*)a->data)[row * depth + k] *
             ((const float*)b->data)[k * down + column * across];
    }
    ((float*)y->data)[row * columns + column] = sum;
  }
}

/* Threads come from the host. */
static oar_error* matmul_run(const void* state, const oar_call* call) {
  matmul_job job = {state, call};
  const int64_t rows = count_of(call->results, call->results[0].rank - 1);
  call->parallel_for(call, (size_t)rows, matmul_row, &job);
  return NULL;
}

static oar_error* register_all(oar_registrar* registrar) {
  const oar_backend_def backend = {
      .struct_size = sizeof backend, .name = "c99", .doc = "An example in plain C."};
  const oar_kernel_def relu = {.struct_size = sizeof relu,
                               .backend = "c99",
                               .op = "tensor.relu",
                               .create = relu_create,
                               .run = relu_run};
  const oar_kernel_def product = {.struct_size = sizeof product,
                                  .backend = "c99",
                                  .op = "tensor.matmul",
                                  .create = matmul_create,
                                  .destroy = free,
                                  .run = matmul_run};
  oar_error* error = host->registry->add_backend(registrar, &backend);
  if (!error) error = host->registry->add_kernel(registrar, &relu);
  if (!error) error = host->registry->add_kernel(registrar, &product);
  return error;
}

const oar_plugin* oar_plugin_query(const oar_host* given) {
  static const oar_plugin plugin = {OAR_PLUGIN_HEADER, "c99", "1.0", register_all};
  host = given;
  return &plugin;
}
