#include "format.hpp"
#include "oarlock/export.h"
#include "oarlock/format_limits.h"

namespace {

// The file has no magic, but it opens with its small version number and then a text or the graph.
int32_t probe(std::string_view head) noexcept {
  const bool has_version = head.size() > 3 && head[0] == '\x08' && head[1] >= 3 && head[1] < 64;
  return has_version && std::string_view("\x12\x1a\x22\x28\x32\x3a\x42").find(head[2]) != head.npos
             ? 80
             : 0;
}

// Images stay channels-first, as ONNX has them.
constexpr oar_export kExport{sizeof(oar_export),
                             "off,+simplify,+merge-duplicates,+recognize-functions"};

}  // namespace

OARLOCK_PLUGIN("onnx_model", "1.0", registrar) {
  registrar.require("dialect:onnx");
  registrar.add_format({.name = "onnx",
                        .doc = "ONNX models, with their external data.",
                        .suffixes = ".onnx",
                        .probe = probe,
                        .read = oarlock::onnx_model::read,
                        .write = oarlock::onnx_model::write});
  registrar.add_interface("onnx", OAR_EXPORT_INTERFACE, OAR_EXPORT_MAJOR, &kExport);
  static constexpr oar_format_limits kLimits{sizeof kLimits, INT32_MAX};  // Protobuf's.
  registrar.add_interface("onnx", OAR_FORMAT_LIMITS_INTERFACE, OAR_FORMAT_LIMITS_MAJOR, &kLimits);
}
