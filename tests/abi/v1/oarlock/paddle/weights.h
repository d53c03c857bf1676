/* How a format of Paddle graphs reaches their weights. The host knows nothing of this interface:
 * the `pdiparams` plugin attaches it to the `paddle` dialect, and the graph formats look it up
 * there.
 *
 * Each weight is a parameter of type `!paddle.dense_tensor<tensor type, LoD levels>`. Its bytes are
 * the elements and then, for each level, a u64 count of bytes and that many bytes of u64 offsets.
 */
#ifndef OARLOCK_PADDLE_WEIGHTS_H_
#define OARLOCK_PADDLE_WEIGHTS_H_

#include "oarlock/format.h"

#ifdef __cplusplus
extern "C" {
#endif

#define OAR_PADDLE_WEIGHTS_INTERFACE "WeightsInterface"
#define OAR_PADDLE_WEIGHTS_MAJOR 1

/* The program attribute that lists the names of optimiser state, if there is any. */
#define OAR_PADDLE_OPTIMIZER_STATE "optimizer_state"

typedef struct oar_paddle_weight {
  oar_string name;
  const oar_type* declared_type; /* What the graph expects. */
  int32_t is_optimizer_state;    /* Stored, but not a parameter of a layer. */
} oar_paddle_weight;

typedef struct oar_paddle_weights {
  size_t struct_size;
  /* Sets a parameter for each of `weights`, which are all that the graph stores, in any order. */
  oar_error* (*read)(const oar_source* source, const oar_paddle_weight* weights, size_t count,
                     oar_builder* builder);
  /* Writes every parameter of the program beside the sink's graph file. */
  oar_error* (*write)(const oar_program* program, oar_sink* sink);
  /* Both give a new reference: a list of the stream's tensors, and one tensor's record as u8. */
  oar_error* (*parse_stream)(oar_string bytes, oar_variable** out_list);
  oar_error* (*format_record)(const oar_tensor* dense, oar_variable** out_bytes);
} oar_paddle_weights;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_PADDLE_WEIGHTS_H_ */
