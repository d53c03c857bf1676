#include "oarlock/sdk/plugin.hpp"

#include <cstdlib>

#include "folder.hpp"
#include "oarlock/blob_cache.h"

namespace oarlock::blob_cache {
namespace {

using namespace sdk;
namespace fs = std::filesystem;

constexpr const char* kFolder = "blob_cache.folder";
constexpr const char* kLimit = "blob_cache.limit_mib";

// Empty if the user has no home.
fs::path folder_of(Options options) {
  if (const std::string_view given = options[kFolder].as_string(); !given.empty()) {
    return fs::absolute(given);
  }
  for (const auto& [variable, below] :
       {std::pair("XDG_CACHE_HOME", "oarlock/blobs"), std::pair("HOME", ".cache/oarlock/blobs")}) {
    const char* value = std::getenv(variable);
    if (value && value[0] == '/') return fs::path(value) / below;
  }
  return {};
}

oar_error* get_blob(const oar_options* abi, oar_string key, oar_make_blob_fn make, void* data,
                    oar_variable** out_blob) {
  return guard([&] {
    const auto make_blob = [&] {
      oar_variable* made = nullptr;
      check(make(data, &made));
      Variable blob = Variable::adopt(made);
      const Tensor bytes = blob.tensor();
      require(bytes && bytes.dtype() == DType::kU8 && bytes.rank() == 1 &&
                  bytes.abi()->device.type == OAR_DEVICE_HOST,
              "a blob must be a 1-D u8 tensor in host memory");
      return blob;
    };
    const Options options(abi);
    const int64_t mebibytes = options[kLimit].as_int();
    require(mebibytes >= 0 && mebibytes < int64_t{1} << 40, kLimit, " cannot be ", mebibytes);
    const fs::path folder = folder_of(options);
    *out_blob =
        (mebibytes == 0 || folder.empty() ? make_blob()
                                          : get(folder, mebibytes << 20, from_abi(key), make_blob))
            .release();
  });
}

constexpr oar_blob_cache kInterface{sizeof kInterface, get_blob};

}  // namespace
}  // namespace oarlock::blob_cache

OARLOCK_PLUGIN("blob_cache", "1.0", registrar) {
  using namespace oarlock::blob_cache;
  registrar.add_option({.name = kFolder,
                        .doc = "Where backends keep what they compile. By default "
                               "$XDG_CACHE_HOME/oarlock/blobs or ~/.cache/oarlock/blobs.",
                        .kind = OAR_ATTR_STRING,
                        .default_value = ""});
  registrar.add_option({.name = kLimit,
                        .doc = "The most that the cache may hold. 0 turns it off.",
                        .kind = OAR_ATTR_INT,
                        .default_value = "1024"});
  registrar.add_interface("builtin", OAR_BLOB_CACHE_INTERFACE, OAR_BLOB_CACHE_MAJOR, &kInterface);
}
