/* Keeps what a backend has compiled on disk, so that a later process need not compile it again.
 *
 * The `blob_cache` plugin attaches this interface to the dialect "builtin". Users steer it with the
 * options `blob_cache.folder` and `blob_cache.limit_mib`.
 */
#ifndef OARLOCK_BLOB_CACHE_H_
#define OARLOCK_BLOB_CACHE_H_

#include "oarlock/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

#define OAR_BLOB_CACHE_INTERFACE "BlobCacheInterface"
#define OAR_BLOB_CACHE_MAJOR 1

/* `out_blob` is a new reference to a 1-D u8 tensor in host memory. */
typedef oar_error* (*oar_make_blob_fn)(void* data, oar_variable** out_blob);

typedef struct oar_blob_cache {
  size_t struct_size;
  /* Gives a new reference to the blob of `key`, which must hold all that the blob depends on: the
   * backend's name, its compiler's version and settings, and the program.
   *
   * Calls `make` unless the cache has an intact copy. Threads and processes that want one key at
   * once wait for the first. A cache that cannot be used causes a warning, and never an error. */
  oar_error* (*get)(const oar_options* options, oar_string key, oar_make_blob_fn make, void* data,
                    oar_variable** out_blob);
} oar_blob_cache;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_BLOB_CACHE_H_ */
