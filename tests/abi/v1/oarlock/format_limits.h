/* How much a format reads. */
#ifndef OARLOCK_FORMAT_LIMITS_H_
#define OARLOCK_FORMAT_LIMITS_H_

#include <stddef.h>
#include <stdint.h>

/* Readers refuse a graph with more operators, before they have spent much on it. */
#define OAR_MAX_OPERATORS 500000

/* A format adds this interface under its own name. The host then refuses a larger graph unread. */
#define OAR_FORMAT_LIMITS_INTERFACE "FormatLimitsInterface"
#define OAR_FORMAT_LIMITS_MAJOR 1

typedef struct oar_format_limits {
  size_t struct_size;
  uint64_t max_graph_bytes; /* 8 GiB without the interface. */
} oar_format_limits;

#endif /* OARLOCK_FORMAT_LIMITS_H_ */
