find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
oarlock_add_plugin(blob_cache)
target_include_directories(blob_cache_plugin SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
