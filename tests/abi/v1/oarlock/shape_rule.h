/* Lets a fused operator borrow the shape rule, and so the checks, of one that it stands for. */
#ifndef OARLOCK_SHAPE_RULE_H_
#define OARLOCK_SHAPE_RULE_H_

#include "oarlock/dialect.h"

/* The host offers it under the dialect "builtin". */
#define OAR_SHAPE_RULE_INTERFACE "ShapeRuleInterface"
#define OAR_SHAPE_RULE_MAJOR 1

typedef struct oar_shape_rules {
  size_t struct_size;
  /* Calls the rule of the named operator, from any thread. The caller fills in `query`: operands as
   * that operator's signature has them, and an `op` that holds its attributes. */
  oar_error* (*infer)(oar_string name, oar_shape_query* query);
} oar_shape_rules;

#endif /* OARLOCK_SHAPE_RULE_H_ */
