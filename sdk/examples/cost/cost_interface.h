/* A DialectInterface of this project's own. Other dialects need only this header to implement it.
 */
#ifndef COST_INTERFACE_H_
#define COST_INTERFACE_H_

#include "oarlock/ir.h"

#define COST_INTERFACE "CostInterface"
#define COST_INTERFACE_MAJOR 1

typedef struct cost_interface {
  size_t struct_size;
  /* The multiplications that `op` makes for each row of its result. */
  oar_error* (*products)(const oar_op* op, double* out);
} cost_interface;

#endif /* COST_INTERFACE_H_ */
