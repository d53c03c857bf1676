/* What the pass "inline" asks a dialect about its operations. */
#ifndef OARLOCK_INLINER_H_
#define OARLOCK_INLINER_H_

#include "oarlock/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All operations of a dialect without this interface are ordinary. */
#define OAR_INLINER_INTERFACE "InlinerInterface"
#define OAR_INLINER_MAJOR 1

enum {
  OAR_INLINE_ORDINARY = 0,
  /* Defines a function. It is in the program's body, is isolated, and has one region. */
  OAR_INLINE_FUNCTION = 1,
  /* Passes its operands to a function of any dialect, and gives what that yields. */
  OAR_INLINE_CALL = 2,
  /* May not be copied, so the calls of a function that holds it stay calls. */
  OAR_INLINE_PINNED = 3
};

typedef struct oar_inliner {
  size_t struct_size;
  void* data;
  /* `out_role` starts as ordinary. For a function or a call, `out_name` is a string: the function's
   * name. */
  oar_error* (*classify)(void* data, const oar_op* op, int32_t* out_role,
                         const oar_attr** out_name);
} oar_inliner;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_INLINER_H_ */
