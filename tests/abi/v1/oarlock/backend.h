/* Defining backends and kernels.
 *
 * A kernel is created once for each operation, prepared once for each set of shapes, and run many
 * times. Its state must not change after `create`: several threads prepare and run it at once.
 */
#ifndef OARLOCK_BACKEND_H_
#define OARLOCK_BACKEND_H_

#include "oarlock/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { OAR_COPY_TO_DEVICE = 1, OAR_COPY_TO_HOST = 2, OAR_COPY_ON_DEVICE = 3 };

/* A backend that computes in host memory needs only its name. */
typedef struct oar_backend_def {
  size_t struct_size;
  const char* name;
  const char* doc;
  /* Host backends with a priority above 0 take, highest first, what the chosen one lacks. */
  int32_t fallback_priority;
  int32_t device_type; /* 0 stands for OAR_DEVICE_HOST. */
  void* data;
  /* Once for each session. Without `open`, the state is `data` and the only index is 0. */
  oar_error* (*open)(void* data, int32_t device_index, const oar_options* options,
                     void** out_state);
  void (*close)(void* state);

  /* A device with memory of its own needs these three. They may be called from any thread. */
  oar_error* (*allocate)(void* state, size_t bytes, void** out_memory);
  /* Work queued earlier may still be using the memory. */
  void (*deallocate)(void* state, void* memory);
  /* In the stream's order. On return the host's side has been read, or holds the result. */
  oar_error* (*copy)(void* state, void* stream, void* to, const void* from, size_t bytes,
                     int32_t direction);

  /* Optional. Each concurrent run has a stream, which the host waits for before the run returns. */
  oar_error* (*stream_new)(void* state, void** out_stream);
  void (*stream_free)(void* state, void* stream);
  oar_error* (*stream_wait)(void* state, void* stream);

  /* Optional, as is each of what follows. `target` comes with no flags and 24 bits. */
  void (*describe)(void* state, oar_target* target);
  /* Gives the memory that the backend has pooled back to the device. */
  void (*release_memory)(void* state);

  /* For tensors that are shared with another library. Later work on `stream` waits for what has
   * been queued so far on the device's default stream, DLPack's 1 for CUDA and 0 for ROCm. */
  oar_error* (*stream_follow_default)(void* state, void* stream);
  /* Replaces `deallocate` for memory that work on another library's streams may still be using. */
  void (*deallocate_shared)(void* state, void* memory);

  /* OAR_TARGET_REPLAYS needs these four. Between the first two, `stream` records the work of
   * kernels and does not do it. The host ends each capture, also after an error. It launches a
   * graph only on the stream that recorded it, and only while every address and plan in it still
   * holds. */
  oar_error* (*capture_begin)(void* state, void* stream);
  oar_error* (*capture_end)(void* state, void* stream, void** out_graph);
  oar_error* (*graph_launch)(void* state, void* stream, void* graph);
  /* A launch may still be under way. */
  void (*graph_free)(void* state, void* graph);
} oar_backend_def;

/* What a kernel takes for an operand or a result. Without flags a tensor is dense. */
enum {
  /* The last axis is contiguous, and all its rows lie one constant pitch apart. */
  OAR_TAKES_PITCHED = 1,
  /* Any strides; those of an operand may be zero or negative. */
  OAR_TAKES_STRIDED = 2,
  /* `create` has kept what it needs of this constant. From now on `data` is NULL. */
  OAR_OPERAND_PACKED = 4,
  /* Result 0 may be given this operand's memory, if both are dense and of one size. */
  OAR_OPERAND_OVERWRITABLE = 8,
  /* A device's kernel wants this operand in host memory. */
  OAR_OPERAND_ON_HOST = 16
};

enum {
  /* `run` waits for the device, or does more than queue work on the stream: never captured. */
  OAR_KERNEL_SYNCHRONOUS = 1
};

typedef struct oar_kernel_setup {
  size_t struct_size;
  const oar_op* op; /* Outlives the kernel. Its constants must be retained to be kept. */
  void* backend_state;
  const oar_options* options;
  /* The kernel writes the rest. All start as zero. */
  uint32_t* operand_flags;
  uint32_t* result_flags;
  int32_t declined; /* Passes the operation on to the next kernel, decomposition or backend. */
  void* state;
  const char* label; /* Names the variant in reports. Lives as long as the state. */
  uint32_t flags;
} oar_kernel_setup;

/* Tensors have their final shapes and strides. Only constants and `$` operands have `data`. */
typedef struct oar_preparation {
  size_t struct_size;
  const oar_tensor* operands;
  size_t operand_count;
  const oar_tensor* results; /* Meaningless if the kernel makes its results. */
  size_t result_count;
  size_t thread_count;
  /* Host memory, aligned to 16 bytes, that lives as long as the plan. `destroy` may be NULL. */
  oar_error* (*reserve)(struct oar_preparation* preparation, size_t bytes, oar_release_fn destroy,
                        void** out_memory);
  /* The kernel writes the rest. All start as zero. */
  void* plan;
  size_t scratch_bytes;
  double flops; /* For profiles. */
} oar_preparation;

typedef void (*oar_task_fn)(void* data, size_t task, size_t thread);

/* The host's tensors and scratch are aligned to 64 bytes. Views and a caller's inputs are aligned
 * to their element only, and nothing may be read past a tensor's last element. `run` is skipped
 * when every result is empty. Denormals are flushed to zero. */
typedef struct oar_call {
  size_t struct_size;
  const oar_tensor* operands;
  size_t operand_count;
  const oar_tensor* results;
  size_t result_count;
  void* plan; /* One run uses a plan at a time. */
  void* scratch;
  void* stream;
  size_t thread_count;

  /* Calls `task` for each index below `count` and waits. `thread` is below `thread_count`, and no
   * two tasks have the same one at once. Each thread starts on its own contiguous share and then
   * helps the others. Tasks may call nothing of `call` but `is_cancelled`. */
  void (*parallel_for)(const struct oar_call* call, size_t count, oar_task_fn task, void* data);
  int32_t (*is_cancelled)(const struct oar_call* call);

  /* A kernel whose result sizes depend on the data makes each result with one of these two. */
  oar_error* (*allocate_result)(const struct oar_call* call, size_t result, oar_dtype dtype,
                                oar_ints shape, const oar_tensor** out_tensor);
  oar_error* (*set_result)(const struct oar_call* call, size_t result, oar_variable* variable);
  /* A new reference to an operand that outlives the call, copied if it has to be. */
  oar_error* (*keep_operand)(const struct oar_call* call, size_t operand, oar_variable** out);
  /* Runs a region of the operation, and writes a new reference for each value that it yields. */
  oar_error* (*run_region)(const struct oar_call* call, size_t region,
                           oar_variable* const* arguments, size_t argument_count,
                           oar_variable** out_results, size_t result_count);
} oar_call;

/* Asks where one tensor lies inside another. The answer is an offer: the host takes it only if
 * every kernel that touches the tensor takes that layout. */
typedef struct oar_alias_query {
  size_t struct_size;
  const oar_tensor* operands;
  size_t operand_count;
  const oar_tensor* result;
  size_t operand; /* For `embed`, the operand in question. */
  /* The kernel writes these, in elements: one stride for each axis of the inner tensor. */
  int64_t* strides;
  int64_t offset;
} oar_alias_query;

typedef struct oar_kernel_def {
  size_t struct_size;
  const char* backend;
  const char* op;
  uint32_t op_version; /* The latest version of the operator that it implements; 0 stands for 1. */
  void* data;
  /* Without `create` the kernel takes every operation and its state is `data`. Several kernels for
   * one operator are asked in the order of their registration. */
  oar_error* (*create)(void* data, oar_kernel_setup* setup);
  void (*destroy)(void* state);
  oar_error* (*prepare)(const void* state, oar_preparation* preparation);
  oar_error* (*run)(const void* state, const oar_call* call);
  /* Optional. Nonzero if the only result can be a view of operand 0, whose strides are final. If
   * the host takes the offer, it neither prepares nor runs the kernel. */
  int32_t (*view)(const void* state, oar_alias_query* query);
  /* Optional. Nonzero if the operand can be produced inside the only result, whose strides are
   * final. `run` still happens, and skips an operand whose `data` is already in place. */
  int32_t (*embed)(const void* state, oar_alias_query* query);
} oar_kernel_def;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_BACKEND_H_ */
