// The cache on disk: one file for each blob, named by the hash of its key.
#pragma once

#include <filesystem>
#include <functional>

#include "oarlock/sdk/tensor.hpp"

namespace oarlock::blob_cache {

// Only the errors of `make` come out.
sdk::Variable get(const std::filesystem::path& folder, uint64_t limit_bytes, std::string_view key,
                  const std::function<sdk::Variable()>& make);

}  // namespace oarlock::blob_cache
