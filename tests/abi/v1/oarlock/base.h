/* The vocabulary of oarlock's C ABI: errors, tensors and variables.
 *
 * These rules hold in every header:
 * - A struct that starts with `struct_size` only ever grows at its end. Fields past that size count
 *   as zero. Other structs never change.
 * - A function that can fail returns `oar_error*`: NULL on success, otherwise owned by the caller.
 * - Pointers are borrowed for the length of the call unless their comment says otherwise.
 * - Strings are UTF-8. Paths are the bytes that the system takes.
 * - No exception and no longjmp may cross a call, in either direction.
 */
#ifndef OARLOCK_BASE_H_
#define OARLOCK_BASE_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OAR_ABI_MAJOR 1
#define OAR_ABI_MINOR 0

/* A dimension that only a run will tell. */
#define OAR_UNKNOWN_DIM (-1)
/* An element of a small integer tensor that only a run will tell. */
#define OAR_UNKNOWN_ELEMENT INT64_MIN

typedef struct oar_string {
  const char* data;
  size_t size;
} oar_string;

typedef struct oar_ints {
  const int64_t* data;
  size_t size;
} oar_ints;

typedef struct oar_error oar_error;

enum {
  OAR_ERROR_INVALID = 1,     /* The model, an input or an argument is wrong. */
  OAR_ERROR_NOT_FOUND = 2,   /* A file, plugin or name does not exist. */
  OAR_ERROR_UNSUPPORTED = 3, /* Valid, but nothing that is loaded can do it. */
  OAR_ERROR_MEMORY = 4,
  OAR_ERROR_CANCELLED = 5,
  OAR_ERROR_IO = 6,
  OAR_ERROR_DEVICE = 7,
  OAR_ERROR_INTERNAL = 8 /* A fault in oarlock or in a plugin. */
};

/* Element codes and device types have DLPack's values. */
enum {
  OAR_INT = 0,
  OAR_UINT = 1,
  OAR_FLOAT = 2,
  OAR_HANDLE = 3,
  OAR_BFLOAT = 4,
  OAR_COMPLEX = 5,
  OAR_BOOL = 6
};
enum { OAR_DEVICE_HOST = 1, OAR_DEVICE_CUDA = 2, OAR_DEVICE_ROCM = 10, OAR_DEVICE_OTHER = 12 };

typedef struct oar_dtype {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} oar_dtype;

typedef struct oar_device {
  int32_t type;
  int32_t index;
} oar_device;

/* A view of memory, laid out as DLPack's DLTensor. Strides count elements. In a tensor from the
 * host, `strides` is never NULL and `byte_offset` is 0. An omitted operand has `dtype.bits == 0`. A
 * list or an object has the code OAR_HANDLE and its `oar_variable*` in `data`. */
typedef struct oar_tensor {
  void* data;
  oar_device device;
  int32_t rank;
  oar_dtype dtype;
  const int64_t* shape;
  const int64_t* strides;
  uint64_t byte_offset;
} oar_tensor;

/* A run-time value with a reference count: a dense tensor, a list, or an object that a dialect
 * defines. Its maker fills it before sharing it; from then on any thread may read it. */
typedef struct oar_variable oar_variable;

enum { OAR_VARIABLE_TENSOR = 1, OAR_VARIABLE_LIST = 2, OAR_VARIABLE_OBJECT = 3 };
enum { OAR_LOG_DEBUG = 1, OAR_LOG_INFO = 2, OAR_LOG_WARNING = 3 };

/* May be called on any thread. */
typedef void (*oar_release_fn)(void* data);

/* Every function here may be called from any thread. */
typedef struct oar_base_api {
  size_t struct_size;

  /* Never NULL. Takes `payload`, which may be NULL, and releases it with the error. */
  oar_error* (*error_new)(int32_t code, oar_string message, void* payload, oar_release_fn release);
  void (*error_free)(oar_error* error);
  int32_t (*error_code)(const oar_error* error);
  /* Lives as long as the error. */
  const char* (*error_message)(const oar_error* error);
  /* The payload if it was given with this `release` function, else NULL. */
  void* (*error_payload)(const oar_error* error, oar_release_fn release);
  /* Puts "context: " before the message and returns the same error. */
  oar_error* (*error_add_context)(oar_error* error, oar_string context);

  void (*log)(int32_t level, oar_string message);

  /* Each `out` is a new reference. A new tensor is uninitialised host memory, aligned to 64 bytes.
   */
  oar_error* (*variable_new_tensor)(oar_dtype dtype, oar_ints shape, oar_variable** out);
  /* Shares the memory of a dense tensor. Takes `owner`, also when it fails. */
  oar_error* (*variable_wrap_tensor)(const oar_tensor* tensor, void* owner, oar_release_fn release,
                                     oar_variable** out);
  /* Part of another tensor's memory, under any dtype and shape that fit. */
  oar_error* (*variable_new_view)(oar_variable* tensor, oar_dtype dtype, oar_ints shape,
                                  size_t byte_offset, oar_variable** out);
  oar_error* (*variable_new_list)(oar_variable* const* elements, size_t count, oar_variable** out);
  /* Takes `object`, also when it fails. */
  oar_error* (*variable_new_object)(const char* type_name, void* object, oar_release_fn release,
                                    oar_variable** out);
  void (*variable_retain)(oar_variable* variable);
  void (*variable_release)(oar_variable* variable);
  /* Nonzero if one reference alone reaches a tensor's memory, so that its holder may write to it.
   */
  int32_t (*variable_is_exclusive)(const oar_variable* variable);

  /* What these return lives as long as the variable. */
  int32_t (*variable_kind)(const oar_variable* variable);
  const oar_tensor* (*variable_tensor)(const oar_variable* variable);
  oar_variable* const* (*variable_elements)(const oar_variable* variable, size_t* out_count);
  /* NULL unless the variable is an object of that type. */
  void* (*variable_object)(const oar_variable* variable, const char* type_name);
  /* What a dialect keeps beside a value, such as Paddle's LoD; NULL if nothing. */
  oar_variable* (*variable_annotation)(const oar_variable* variable);
  void (*variable_set_annotation)(oar_variable* variable, oar_variable* annotation);

  /* A new list with one more element. Appending a tensor to the latest list takes constant time. */
  oar_error* (*variable_append)(const oar_variable* list, oar_variable* element,
                                oar_variable** out);
} oar_base_api;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_BASE_H_ */
