// Compiling once for all processes. oarlock/blob_cache.h has the contract.
#pragma once

#include "oarlock/blob_cache.h"
#include "oarlock/sdk/plugin.hpp"

namespace oarlock::sdk {

// A 1-D u8 tensor. Without the cache's plugin, `compile` is always called.
inline Variable cached_blob(Options options, std::string_view key,
                            const std::function<std::string()>& compile) {
  auto make = [&] {
    const std::string bytes = compile();
    return Variable::copy_of(DType::kU8, {std::ssize(bytes)}, bytes.data());
  };
  const auto* cache =
      find_interface<oar_blob_cache>("builtin", OAR_BLOB_CACHE_INTERFACE, OAR_BLOB_CACHE_MAJOR);
  if (!cache) return make();
  const oar_make_blob_fn call = [](void* data, oar_variable** out_blob) {
    return guard([&] { *out_blob = (*static_cast<decltype(make)*>(data))().release(); });
  };
  oar_variable* blob = nullptr;
  check(cache->get(options.abi(), to_abi(key), call, &make, &blob));
  return Variable::adopt(blob);
}

}  // namespace oarlock::sdk
