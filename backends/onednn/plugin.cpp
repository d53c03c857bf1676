// The onednn backend: convolution, matmul, pooling and normalisation as oneDNN primitives.
#include "fusion.hpp"
#include "kernel.hpp"
#include "stream.hpp"

namespace oarlock::onednn {
namespace {

oar_error* open_backend(void* /*data*/, int32_t index, const oar_options* options, void** /*out*/) {
  return sdk::guard([&] {
    sdk::require(index == 0, "there is no onednn:", index);
    const int64_t capacity = sdk::Options(options)["onednn.cache_capacity"].as_int();
    sdk::require(capacity >= 0 && capacity <= INT32_MAX, "onednn.cache_capacity must be from 0 to ",
                 INT32_MAX, ", not ", capacity);
    dnnl::set_primitive_cache_capacity(static_cast<int>(capacity));
  });
}

}  // namespace
}  // namespace oarlock::onednn

OARLOCK_PLUGIN("onednn", "0.1.0", registrar) {
  using namespace oarlock::onednn;
  registrar.add_backend({
      .name = "onednn",
      .doc = "Kernels from oneDNN.",
      .open = open_backend,
      .stream_new = [](void*,
                       void** out) { return oarlock::sdk::guard([&] { *out = new Stream; }); },
      .stream_free = [](void*, void* stream) { delete static_cast<Stream*>(stream); },
      .stream_wait = [](void*, void*) -> oar_error* { return nullptr; },
  });
  registrar.add_option({.name = "onednn.cache_capacity",
                        .doc = "How many compiled primitives the process keeps for shapes that "
                               "may come again.",
                        .kind = OAR_ATTR_INT,
                        .default_value = "1024"});
  add_fusion(registrar);
  add_kernels(registrar);
}
