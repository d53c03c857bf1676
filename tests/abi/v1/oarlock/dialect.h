/* Defining dialects, operators and passes. Their callbacks may run on several threads at once, for
 * different programs or runs. */
#ifndef OARLOCK_DIALECT_H_
#define OARLOCK_DIALECT_H_

#include "oarlock/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  /* The dialect describes a model's source. Its operators are lowered before any `tensor` pass. */
  OAR_DIALECT_SOURCE = 1
};

typedef struct oar_dialect_def {
  size_t struct_size;
  const char* name;
  const char* doc;
  uint32_t version;
  uint32_t flags;
} oar_dialect_def;

/* A dialect's type, `!name<parameters>`, or its attribute, `#name<parameters>`. One that nobody
 * defines is carried along unchecked. */
typedef struct oar_parametric_def {
  size_t struct_size;
  const char* name; /* With its dialect: "sparse.layout". */
  const char* doc;
  void* data;
  /* Optional. Called before one is made. */
  oar_error* (*verify)(void* data, const oar_attr* const* parameters, size_t count);
} oar_parametric_def;

/* One shape rule serves twice. While a program is built, dimensions may be OAR_UNKNOWN_DIM and only
 * constants have `data`. For each new input shape of a run, every dimension is known and the `$`
 * operands have `data`, dense and in host memory. Strides mean nothing here. A run does
 * not call the rule of an operator whose kernel makes its results: that kernel checks its operands.
 */
typedef struct oar_shape_query {
  size_t struct_size;
  const oar_op* op;
  const oar_tensor* operands;
  size_t operand_count;
  /* For each operand, what `value_known` gives. NULL in a run. */
  const oar_ints* known;
  oar_error* (*set_shape)(struct oar_shape_query* query, size_t result, oar_dtype dtype,
                          oar_ints dims);
  /* For lists and objects. */
  oar_error* (*set_type)(struct oar_shape_query* query, size_t result, const oar_type* type);
  /* The elements of a small integer result, some perhaps OAR_UNKNOWN_ELEMENT. Ignored in a run. */
  oar_error* (*set_known)(struct oar_shape_query* query, size_t result, oar_ints elements);
} oar_shape_query;

/* Asks for the vector-Jacobian product of one operation, as operations. A gradient has the dtype
 * and shape of its value, and NULL stands for zeros. */
typedef struct oar_gradient_query {
  size_t struct_size;
  oar_builder* builder; /* Placed where the operands and results of `op` are visible. */
  const oar_op* op;
  oar_value* const* result_gradients; /* At least one is not NULL. */
  const uint8_t* wanted;              /* For each operand. */
  oar_value** operand_gradients; /* The rule writes those that are wanted. All start as NULL. */
} oar_gradient_query;

/* A signature reads `operands; attributes -> results {regions}`, and any part may be left out:
 *
 *   x, filter, bias?; strides: ints, groups: int = 1, kind: max|mean -> y
 *
 * Operands    `x?` may be omitted. `x*` repeats and comes last. The shape rule reads the contents
 *             of `$x`. The operator needs only the shape of `#x`.
 * Attributes  The kinds are bool, int, float, string, ints, floats, type, array, any, and a choice
 *             of strings. A default is in the text form. `name?: kind` may be absent. `...` admits
 *             other attributes. An int is taken for a float, and ints for floats.
 * Results     One if the part is left out, and none for `-> none`. `y*` repeats. If any result is
 *             `~y`, a list or an object, sizes depend on the data and the kernel makes them all.
 * Versions    `name@2` marks an optional operand or a defaulted attribute that version 2 added. An
 *             operation that uses it is hidden from kernels of earlier versions.
 */
typedef struct oar_op_def {
  size_t struct_size;
  const char* name; /* With its dialect: "tensor.add". */
  const char* signature;
  const char* doc;
  uint32_t traits;
  /* Inputs that tests run, one on each line: operands, then attributes.
   *   f32[2,3] in (0.5, 2), i64[2] = [3, -1], none {axis = 1} */
  const char* samples;
  void* data;
  /* Also the verifier. An operator without one takes its types from its lowering. */
  oar_error* (*shape_rule)(void* data, oar_shape_query* query);
  /* Calls `replace_op` with simpler operators, or leaves `op` to a kernel. For an operator outside
   * a source dialect this is its decomposition, used where a backend has no kernel for it. */
  oar_rewrite_fn lower;
  /* May replace `op` by something cheaper. */
  oar_rewrite_fn simplify;
  /* An operator without one is differentiated through its lowering, if it has that. */
  oar_error* (*gradient)(void* data, oar_gradient_query* query);
} oar_op_def;

enum {
  OAR_STAGE_SOURCE = 1,  /* Before lowering. */
  OAR_STAGE_TENSOR = 2,  /* After lowering, for every device. */
  OAR_STAGE_BACKEND = 3, /* Into a backend's own operators. */
  OAR_STAGE_FINAL = 4
};

enum {
  OAR_PASS_OPT_IN = 1,  /* Runs only when it is asked for by name. */
  OAR_PASS_REQUIRED = 2 /* Its backend needs it, so it runs with passes off too. */
};

/* A pass from outside the install's plugin folder runs only when it is asked for, or when its
 * backend is chosen. */
typedef struct oar_pass_def {
  size_t struct_size;
  const char* name;
  const char* doc;
  int32_t stage;
  int32_t order;       /* Within a stage, lower runs first. */
  const char* backend; /* If not NULL, the pass runs only for this backend. */
  uint32_t flags;
  void* data;
  oar_error* (*run)(void* data, oar_builder* builder);
} oar_pass_def;

/* The interface through which every parameter whose type belongs to a dialect is loaded and stored.
 */
#define OAR_PARAMETER_CONVERT_INTERFACE "ParameterConvertInterface"
#define OAR_PARAMETER_CONVERT_MAJOR 1

typedef struct oar_parameter_convert {
  size_t struct_size;
  void* data;
  /* `out` is a new reference, and may share the parameter's memory. */
  oar_error* (*to_variable)(void* data, oar_parameter parameter, oar_variable** out);
  /* `out->bytes` is a new reference, and may share the variable's memory. */
  oar_error* (*to_parameter)(void* data, oar_context* context, oar_variable* variable,
                             oar_parameter* out);
} oar_parameter_convert;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_DIALECT_H_ */
