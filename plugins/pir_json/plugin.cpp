#include "format.hpp"
#include "oarlock/format_limits.h"

namespace oarlock::pir_json {
namespace {

// A tool that reorders keys may put "base_code" beyond the head, so the regions count too.
int32_t probe(std::string_view head) noexcept {
  if (head.starts_with(kByteOrderMark)) head.remove_prefix(kByteOrderMark.size());
  const size_t start = head.find_first_not_of(" \t\r\n");
  if (start == head.npos || head[start] != '{') return 0;
  const auto has = [&](std::string_view key) { return head.find(key) != head.npos; };
  return has("\"base_code\"") || (has("\"program\"") && has("\"regions\"")) ? 90 : 0;
}

}  // namespace
}  // namespace oarlock::pir_json

OARLOCK_PLUGIN("pir_json", "1.0", registrar) {
  registrar.require("dialect:paddle");
  registrar.add_format({.name = "pir_json",
                        .doc = "The graphs of Paddle 3 (PIR), in every revision.",
                        .suffixes = ".json",
                        .probe = oarlock::pir_json::probe,
                        .read = oarlock::pir_json::read,
                        .write = oarlock::pir_json::write});
  static constexpr oar_format_limits kLimits{sizeof kLimits, 512 << 20};
  registrar.add_interface("pir_json", OAR_FORMAT_LIMITS_INTERFACE, OAR_FORMAT_LIMITS_MAJOR,
                          &kLimits);
}
