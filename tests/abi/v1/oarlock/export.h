/* Formats that are written from the `tensor` dialect, whatever dialect the model was read in. */
#ifndef OARLOCK_EXPORT_H_
#define OARLOCK_EXPORT_H_

#include <stddef.h>

/* A format adds this interface under its own name. Its `write` then gets a copy of the program in
 * which parameters are constants and source operators are lowered. */
#define OAR_EXPORT_INTERFACE "ExportInterface"
#define OAR_EXPORT_MAJOR 1

typedef struct oar_export {
  size_t struct_size;
  const char* passes; /* What runs after lowering, as the session option of that name says it. */
} oar_export;

#endif /* OARLOCK_EXPORT_H_ */
