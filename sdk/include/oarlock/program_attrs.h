/* Listing a program's attributes, which a format that stores any program has to do. */
#ifndef OARLOCK_PROGRAM_ATTRS_H_
#define OARLOCK_PROGRAM_ATTRS_H_

#include "oarlock/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The host attaches this interface to the dialect "builtin". */
#define OAR_PROGRAM_ATTRS_INTERFACE "ProgramAttrsInterface"
#define OAR_PROGRAM_ATTRS_MAJOR 1

typedef struct oar_program_attrs {
  size_t struct_size;
  /* Writes the first `capacity` of them, sorted by name, and gives the number of all. */
  size_t (*list)(const oar_program* program, oar_named_attr* out, size_t capacity);
} oar_program_attrs;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_PROGRAM_ATTRS_H_ */
