/* Reading and rewriting programs.
 *
 * The host owns every handle here. Types and attributes are uniqued, so equal means the same
 * pointer, and they live as long as their context. Operations, values and blocks live until they
 * are erased and the callback that was given the builder has returned. Many threads may read a
 * program, but while one thread holds a builder for it no other may touch it.
 */
#ifndef OARLOCK_IR_H_
#define OARLOCK_IR_H_

#include "oarlock/base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct oar_context oar_context;
typedef struct oar_type oar_type;
typedef struct oar_attr oar_attr;
typedef struct oar_value oar_value;
typedef struct oar_op oar_op;
/* The operations and arguments of a region. Control flow is structured: a region has one block. */
typedef struct oar_block oar_block;
typedef struct oar_program oar_program;
/* An insertion point in a program. Every edit goes through one. */
typedef struct oar_builder oar_builder;
typedef struct oar_options oar_options;

enum { OAR_TYPE_TENSOR = 1, OAR_TYPE_LIST = 2, OAR_TYPE_DIALECT = 3 };

typedef struct oar_type_info {
  size_t struct_size;
  int32_t kind;
  /* Of a tensor, or of a dialect's type whose first parameter is a tensor type, which lowering
   * reduces to that tensor type. Otherwise `dtype.bits` is 0. */
  oar_dtype dtype;
  oar_ints dims;
  const oar_type* element; /* Of a list. */
  const char* name;        /* Of a dialect's type, such as "paddle.dense_tensor". */
  const oar_attr* const* parameters;
  size_t parameter_count;
} oar_type_info;

/* Beside each kind is what `data` points to. */
enum {
  OAR_ATTR_BOOL = 1,   /* One int64_t, 0 or 1. */
  OAR_ATTR_INT = 2,    /* One int64_t. */
  OAR_ATTR_FLOAT = 3,  /* One double. */
  OAR_ATTR_STRING = 4, /* `count` chars. The host's copy has a NUL after them. */
  OAR_ATTR_INTS = 5,   /* `count` int64_t. */
  OAR_ATTR_FLOATS = 6, /* `count` doubles. */
  OAR_ATTR_TYPE = 7,   /* One const oar_type*. */
  OAR_ATTR_ARRAY = 8,  /* `count` const oar_attr*. */
  OAR_ATTR_DIALECT = 9 /* `count` const oar_attr*: a string, "dialect.name", then parameters. */
};

typedef struct oar_attr_info {
  int32_t kind;
  const void* data;
  size_t count;
} oar_attr_info;

typedef struct oar_named_attr {
  oar_string name;
  const oar_attr* value;
} oar_named_attr;

enum {
  /* Same operands, same results, and no other effect: may be folded, merged, moved or dropped.
   * It says nothing of the operations in its regions. */
  OAR_TRAIT_PURE = 1,
  /* Each result element depends only on the same element of the broadcast operands. */
  OAR_TRAIT_ELEMENTWISE = 2,
  OAR_TRAIT_COMMUTATIVE = 4,
  /* Draws random numbers: may be dropped when unused, but never folded or merged. */
  OAR_TRAIT_RANDOM = 8,
  /* Its regions use no value from outside them, and no rewrite may make them. */
  OAR_TRAIT_ISOLATED = 16,
  /* Its kernel compiles the regions, so the host neither places nor runs their operations. Needs
   * OAR_TRAIT_ISOLATED. */
  OAR_TRAIT_COMPILED_REGIONS = 32
};

/* Valid until the operation is next edited. */
typedef struct oar_op_info {
  size_t struct_size;
  oar_string name;     /* "dialect.operator", followed by a NUL. */
  oar_string location; /* The source layer's name, for messages. */
  uint32_t traits;
  int32_t is_registered;
  int32_t is_erased;
  /* An omitted optional operand is NULL, and still counts. */
  oar_value* const* operands;
  size_t operand_count;
  oar_value* const* results;
  size_t result_count;
  /* Sorted by name, with defaults filled in. */
  const oar_named_attr* attrs;
  size_t attr_count;
  oar_block* const* regions;
  size_t region_count;
} oar_op_info;

typedef struct oar_op_desc {
  size_t struct_size;
  oar_string name;
  oar_value* const* operands;
  size_t operand_count;
  const oar_named_attr* attrs;
  size_t attr_count;
  /* Without `has_result_types` they come from the shape rule, or else from the lowering. Only with
   * it can an operator be created that no plugin defines. */
  int32_t has_result_types;
  const oar_type* const* result_types;
  size_t result_count;
  /* From `new_region` or `take_region`. The operation takes them. */
  oar_block* const* regions;
  size_t region_count;
} oar_op_desc;

/* A weight as a file stores it. The dialect of its type turns it into a variable. */
typedef struct oar_parameter {
  const oar_type* type;
  oar_variable* bytes; /* A 1-D u8 tensor, or NULL if the parameter is only declared. */
} oar_parameter;

enum {
  /* The program is compiled once for each set of input shapes, which its passes then see. */
  OAR_TARGET_FIXED_SHAPES = 1,
  /* Quantise and dequantise operators are not folded before the backend's passes. */
  OAR_TARGET_KEEPS_QUANTISATION = 2,
  /* The host may record the work of a repeated shape through the backend's `capture_begin`. */
  OAR_TARGET_REPLAYS = 4
};

/* What an opened backend says of itself. */
typedef struct oar_target {
  size_t struct_size;
  uint32_t flags;
  /* The significand bits that its float32 arithmetic keeps: 24, or 11 if it rounds to half or TF32.
   * Tolerances follow from it. */
  int32_t precision_bits;
  const char* device_name; /* For reports. May be NULL. Lives as long as the backend's state. */
} oar_target;

/* Called with the builder placed before `op`. Matches first, then edits through the builder. */
typedef oar_error* (*oar_rewrite_fn)(void* data, oar_builder* builder, oar_op* op);

/* The host defines the `builtin` dialect:
 *   input {name, loose}        An input. If `loose`, its declared dimensions do not bind.
 *   output(x) {name, squeeze}  An output, without those axes of `squeeze` that have size 1.
 *   constant                   Owns a variable; made by `create_constant`.
 *   get_parameter {name}       A parameter's value.
 *   set_parameter(x) {name}    Gives the parameter a new value for the rest of the run.
 *   yield(values*)             Ends a region.
 */
typedef struct oar_ir_api {
  size_t struct_size;

  oar_error* (*tensor_type)(oar_context* context, oar_dtype dtype, oar_ints dims,
                            const oar_type** out);
  oar_error* (*list_type)(oar_context* context, const oar_type* element, const oar_type** out);
  oar_error* (*dialect_type)(oar_context* context, oar_string name,
                             const oar_attr* const* parameters, size_t count, const oar_type** out);
  const oar_type_info* (*type_info)(const oar_type* type);
  /* The text form. Lives as long as the type. */
  oar_string (*type_text)(const oar_type* type);
  oar_error* (*attr_new)(oar_context* context, const oar_attr_info* info, const oar_attr** out);
  const oar_attr_info* (*attr_info)(const oar_attr* attr);

  const oar_type* (*value_type)(const oar_value* value);
  /* NULL for a block's argument. `out_index` may be NULL. */
  oar_op* (*value_producer)(const oar_value* value, size_t* out_index);
  oar_block* (*value_block)(const oar_value* value);
  size_t (*value_use_count)(const oar_value* value);
  /* Uses are in no particular order, which any edit may change. `out_operand` may be NULL. */
  oar_op* (*value_user)(const oar_value* value, size_t use, size_t* out_operand);
  /* Borrowed from the constant; NULL if the value is not one. */
  oar_variable* (*value_constant)(const oar_value* value);
  /* The elements of a small integer tensor, as far as shape rules could tell; empty if not at all.
   */
  oar_ints (*value_known)(const oar_value* value);

  /* The signature of the operator with this name, for ever; NULL if no plugin defines it. */
  const char* (*op_signature)(oar_string name);
  const oar_op_info* (*op_info)(const oar_op* op);
  /* NULL if absent. */
  const oar_attr* (*op_attr)(const oar_op* op, oar_string name);
  oar_context* (*op_context)(const oar_op* op);
  oar_block* (*op_block)(const oar_op* op);
  oar_op* (*op_next)(const oar_op* op);
  oar_op* (*op_previous)(const oar_op* op);
  /* Both are in one block. */
  int32_t (*op_precedes)(const oar_op* op, const oar_op* other);

  oar_op* (*block_first)(const oar_block* block);
  oar_op* (*block_last)(const oar_block* block);
  /* NULL for a program's body and for a region that no operation holds yet. */
  oar_op* (*block_parent)(const oar_block* block);
  oar_value* const* (*block_arguments)(const oar_block* block, size_t* out_count);

  oar_context* (*program_context)(const oar_program* program);
  oar_block* (*program_body)(const oar_program* program);
  /* Parameters are numbered in the order in which they were first set. */
  size_t (*program_parameter_count)(const oar_program* program);
  oar_string (*program_parameter_name)(const oar_program* program, size_t index);
  /* Borrowed from the program; `type` is NULL if there is no such parameter. */
  oar_parameter (*program_parameter)(const oar_program* program, oar_string name);
  /* What a format keeps about the whole file; NULL if absent. */
  const oar_attr* (*program_attr)(const oar_program* program, oar_string name);

  oar_program* (*builder_program)(const oar_builder* builder);
  /* NULL outside a pass or a lowering. */
  const oar_options* (*builder_options)(const oar_builder* builder);
  /* The value of a declared option, or its default; NULL if nobody declares it. */
  const oar_attr* (*option)(const oar_options* options, oar_string name);

  /* New operations go before `before`, or at the end of `block` if that is NULL. */
  void (*set_insertion_point)(oar_builder* builder, oar_block* block, oar_op* before);
  oar_block* (*insertion_point)(const oar_builder* builder, oar_op** out_before);
  /* The location of the operations created from now on. */
  oar_error* (*set_location)(oar_builder* builder, oar_string location);

  /* Checks the description against the operator's signature and shape rule. */
  oar_error* (*create)(oar_builder* builder, const oar_op_desc* desc, oar_op** out);
  /* Retains `variable`, a host tensor, until the constant is erased. */
  oar_error* (*create_constant)(oar_builder* builder, oar_variable* variable, oar_value** out);
  /* An empty region for a later `create`. Its operations may use the values visible there. */
  oar_error* (*new_region)(oar_builder* builder, oar_block** out);
  /* Moves a region out of an operation that is about to be replaced. */
  oar_error* (*take_region)(oar_builder* builder, oar_op* op, size_t index, oar_block** out);
  oar_error* (*add_argument)(oar_builder* builder, oar_block* block, const oar_type* type,
                             oar_value** out);

  /* Gives the uses of `op`'s results to `values` and erases it. A value may be NULL or missing
   * where the result is unused. */
  oar_error* (*replace_op)(oar_builder* builder, oar_op* op, oar_value* const* values,
                           size_t count);
  oar_error* (*replace_uses)(oar_builder* builder, oar_value* value, oar_value* replacement);
  /* Fails if a result is still used. */
  oar_error* (*erase)(oar_builder* builder, oar_op* op);
  /* Moves `op` to the insertion point. */
  oar_error* (*move)(oar_builder* builder, oar_op* op);
  /* After these three the host infers the types of what follows again: before the next pattern, and
   * at the end of the pass. */
  oar_error* (*set_operands)(oar_builder* builder, oar_op* op, oar_value* const* values,
                             size_t count);
  oar_error* (*set_attr)(oar_builder* builder, oar_op* op, const oar_named_attr* attr);
  oar_error* (*set_type)(oar_builder* builder, oar_value* value, const oar_type* type);

  /* Retains `parameter.bytes`. */
  oar_error* (*set_parameter)(oar_builder* builder, oar_string name, oar_parameter parameter);
  oar_error* (*set_program_attr)(oar_builder* builder, const oar_named_attr* attr);

  /* Calls `pattern` on every operation, nested ones too, in program order, and again on those near
   * an edit until nothing changes. Unused pure operations are erased on the way. */
  oar_error* (*apply_patterns)(oar_builder* builder, oar_rewrite_fn pattern, void* data);
  /* Calls the `simplify` function of `op`'s record, if it has one. */
  oar_error* (*simplify)(oar_builder* builder, oar_op* op);
  /* Replaces `op` by its lowering or decomposition, if it has one. */
  oar_error* (*decompose)(oar_builder* builder, oar_op* op);
  /* Lowers the source operations of `block` in order, and infers the types of the others again. */
  oar_error* (*lower_block)(oar_builder* builder, oar_block* block);
  /* Runs `op`, whose operands are constants, on the host. Writes a new reference for each result.
   */
  oar_error* (*evaluate)(oar_builder* builder, const oar_op* op, oar_variable** out_results);
  oar_error* (*run_pass)(oar_builder* builder, oar_string name);
  /* The backend that the program is being compiled for. NULL if there is none. */
  const oar_target* (*builder_target)(const oar_builder* builder);
} oar_ir_api;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_IR_H_ */
