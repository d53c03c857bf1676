/* What fine-tuning asks a dialect about its operations. */
#ifndef OARLOCK_TRAINING_H_
#define OARLOCK_TRAINING_H_

#include "oarlock/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Without this interface, any float parameter that the dialect's operations take is a weight. */
#define OAR_TRAINING_INTERFACE "TrainingInterface"
#define OAR_TRAINING_MAJOR 1

typedef struct oar_training {
  size_t struct_size;
  void* data;
  /* Nonzero if a parameter in this place is not a weight, but a statistic or a setting. */
  int32_t (*is_fixed)(void* data, const oar_op* op, size_t operand);
} oar_training;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_TRAINING_H_ */
