/* How a dialect reads what its older versions stored in a .oar file. */
#ifndef OARLOCK_UPGRADE_H_
#define OARLOCK_UPGRADE_H_

#include "oarlock/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Without this interface, or one of its functions, old contents are taken as they are. */
#define OAR_UPGRADE_INTERFACE "UpgradeInterface"
#define OAR_UPGRADE_MAJOR 1

/* Is given a type or an attribute before it is made and verified. May write its replacement to
 * `out`, a type as an attribute of the kind OAR_ATTR_TYPE. */
typedef oar_error* (*oar_upgrade_parametric_fn)(void* data, oar_context* context, uint32_t version,
                                                oar_string name, const oar_attr* const* parameters,
                                                size_t count, const oar_attr** out);

/* `version` is the dialect's version in the file. */
typedef struct oar_upgrade {
  size_t struct_size;
  void* data;
  /* Called for each operation, after those in its regions, with the builder placed before `op`. No
   * signature has checked `op`: it is unregistered, and named as in "lab.scale@1". If it is not
   * replaced or erased, it takes its plain name. */
  oar_error* (*upgrade_op)(void* data, oar_builder* builder, oar_op* op, uint32_t version);
  oar_upgrade_parametric_fn upgrade_type;
  oar_upgrade_parametric_fn upgrade_attribute;
} oar_upgrade;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_UPGRADE_H_ */
