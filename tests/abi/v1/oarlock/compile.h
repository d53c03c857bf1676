/* Compiling a program for given shapes, and reading what would run: the steps in order, the place
 * of every tensor, and the constants. For exporters. */
#ifndef OARLOCK_COMPILE_H_
#define OARLOCK_COMPILE_H_

#include "oarlock/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The host offers an `oar_compile_api` under the dialect "builtin". */
#define OAR_COMPILE_INTERFACE "CompileInterface"
#define OAR_COMPILE_MAJOR 1

/* Owns all that is reached from it, which never changes. Any number of threads may read and run it
 * at once. It does not need the program that it was made from. */
typedef struct oar_compiled oar_compiled;

typedef struct oar_input_shape {
  oar_string name;
  oar_ints dims;
} oar_input_shape;

/* An option of a session, as a user would type it. */
typedef struct oar_setting {
  oar_string key;
  oar_string value;
} oar_setting;

typedef struct oar_compile_request {
  size_t struct_size;
  const oar_program* program;  /* Is only read. */
  const char* backend;         /* One that computes in host memory. */
  const oar_setting* settings; /* Of two with one key, the later counts. */
  size_t setting_count;
  /* Every input needs one, unless its dimensions are all known and bind. */
  const oar_input_shape* shapes;
  size_t shape_count;
  /* Operators to decompose, if they can be, although they have a kernel. */
  const oar_string* decomposed;
  size_t decomposed_count;
} oar_compile_request;

enum {
  OAR_HOME_NONE = 0,     /* It is omitted, or only its shape is read. */
  OAR_HOME_CONSTANT = 1, /* At `tensor.data`, as it was before any kernel packed it. */
  OAR_HOME_ARENA = 2,    /* One block, aligned to 64 bytes, whose parts are reused over time. */
  OAR_HOME_INPUT = 3,
  OAR_HOME_OUTPUT = 4
};

typedef struct oar_planned_tensor {
  oar_tensor tensor; /* Its strides are among those that the step's kernel takes. */
  int32_t home;
  size_t port;   /* The index of its input or output. */
  size_t offset; /* In bytes, from the start of the arena, input or output to its first element. */
} oar_planned_tensor;

typedef struct oar_planned_block oar_planned_block;

/* Views, shape arithmetic and operations with empty results have no step. A result may lie where
 * an operand does, if the kernel has offered that. */
typedef struct oar_planned_step {
  size_t struct_size;
  const oar_op* op;
  const char* backend; /* The one whose kernel took the operation. */
  const oar_planned_tensor* operands;
  size_t operand_count;
  const oar_planned_tensor* results;
  size_t result_count;
  /* Their arguments, and all that the step reads and writes, last until the step ends. */
  const oar_planned_block* const* regions;
  size_t region_count;
  size_t scratch_bytes; /* Beside the arena, for one thread of this processor. */
} oar_planned_step;

/* Arguments and results are dense. A result may lie anywhere: an output needs a copy unless its
 * home is that very output. */
struct oar_planned_block {
  size_t struct_size;
  const oar_planned_tensor* arguments;
  size_t argument_count;
  const oar_planned_step* const* steps;
  size_t step_count;
  const oar_planned_tensor* results;
  size_t result_count;
};

typedef struct oar_compiled_info {
  size_t struct_size;
  const oar_program* program; /* After its passes. Its inputs and outputs are in port order. */
  /* Operations through which a shape depends on data. If there is one, `body` is NULL. */
  const oar_op* const* unplanned;
  size_t unplanned_count;
  const oar_planned_block* body;
  size_t arena_bytes;
} oar_compiled_info;

/* From any thread, but not while registering. */
typedef struct oar_compile_api {
  size_t struct_size;
  /* The caller frees `out`. */
  oar_error* (*compile)(const oar_compile_request* request, oar_compiled** out);
  void (*compiled_free)(oar_compiled* compiled);
  const oar_compiled_info* (*compiled_info)(const oar_compiled* compiled);
  /* Runs it as a session would, if it has a body. Takes a host tensor for each of its arguments,
   * and writes a new reference for each of its results. */
  oar_error* (*compiled_run)(const oar_compiled* compiled, oar_variable* const* inputs,
                             oar_variable** out_outputs);
} oar_compile_api;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_COMPILE_H_ */
