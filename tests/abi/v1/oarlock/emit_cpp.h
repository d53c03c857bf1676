/* Writing an operation as C++20, for `oarlock codegen`.
 *
 * For each step of a compiled program, the generator asks the interface under the name of the
 * step's backend, and then that of the operator's dialect. If both decline, it tries the operator's
 * decomposition. `emit` may run on several threads at once, for different programs.
 */
#ifndef OARLOCK_EMIT_CPP_H_
#define OARLOCK_EMIT_CPP_H_

#include "oarlock/compile.h"

#ifdef __cplusplus
extern "C" {
#endif

#define OAR_EMIT_CPP_INTERFACE "EmitCpp"
#define OAR_EMIT_CPP_MAJOR 1

/* Where a line goes. Apart from statements, one that is there already is not added again. */
enum {
  OAR_EMIT_STATEMENT = 1, /* Runs at this step, inside the namespace oarlock. Must not allocate. */
  OAR_EMIT_INCLUDE = 2,   /* The path of an added file that statements or kernels need. */
  OAR_EMIT_SOURCE = 3,    /* The path of an added file to compile. */
  OAR_EMIT_MEMBER = 4,    /* A declaration that kernels may use, and that outlives them. */
  OAR_EMIT_CMAKE = 5      /* A command. `${kernels}` is the library that sources go into. */
};

/* Text is code: an emitter must escape whatever it takes from the model. The host copies it. What
 * the functions give back lives until `emit` returns. */
typedef struct oar_emit_query {
  size_t struct_size;
  const oar_planned_step* step;
  /* The name of an object for a tensor of the step or its regions. It has `data<T>()`, `count()`,
   * `dims()` and `strides()`. */
  oar_error* (*name_tensor)(struct oar_emit_query* query, const oar_planned_tensor* tensor,
                            oar_string* out_name);
  /* Puts bytes among the weights. The expression converts to a pointer to const, of any type. */
  oar_error* (*add_constant)(struct oar_emit_query* query, const void* data, size_t size,
                             oar_string* out_expression);
  /* Into the project's folder kernels/, which is on the include path. A path has letters, digits,
   * `_`, `-`, `.` and `/`, and should start with the dialect's name. */
  oar_error* (*add_file)(struct oar_emit_query* query, oar_string path, oar_string contents);
  oar_error* (*add_line)(struct oar_emit_query* query, int32_t place, oar_string text);
  /* The expression gives a `std::unique_ptr<sdk::Kernel>`. That is made once, shared by steps with
   * the same expression, and prepared and run on the step's first `operand_count` operands. It gets
   * scratch and `parallel_for`, but no IR and no variables. */
  oar_error* (*call_kernel)(struct oar_emit_query* query, oar_string expression,
                            size_t operand_count);
  /* Adds the statements of a region. The emitter fills its arguments and reads its results. */
  oar_error* (*emit_region)(struct oar_emit_query* query, size_t region);
  /* Starts as zero. An emitter that sets it must have called nothing above. */
  int32_t declined;
} oar_emit_query;

typedef struct oar_emit_cpp {
  size_t struct_size;
  void* data;
  oar_error* (*emit)(void* data, oar_emit_query* query);
} oar_emit_cpp;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_EMIT_CPP_H_ */
