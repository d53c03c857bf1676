#include "format.hpp"
#include "oarlock/format_limits.h"

namespace {

// The file has no magic, but it opens with a block, its length, and that block's index of 0.
int32_t probe(std::string_view head) noexcept {
  using namespace std::string_view_literals;
  if (!head.starts_with('\n')) return 0;
  size_t at = 1;
  while (at < head.size() && at < 5 && (head[at] & 0x80) != 0) ++at;
  return at < head.size() && head.substr(at + 1).starts_with("\x08\x00\x10"sv) ? 90 : 0;
}

}  // namespace

OARLOCK_PLUGIN("pdmodel", "1.0", registrar) {
  registrar.require("dialect:paddle");
  registrar.add_format({.name = "pdmodel",
                        .doc = "The graphs of Paddle 1 and 2 (ProgramDesc).",
                        .suffixes = ".pdmodel __model__ /model",
                        .probe = probe,
                        .read = oarlock::pdmodel::read,
                        .write = oarlock::pdmodel::write});
  static constexpr oar_format_limits kLimits{sizeof kLimits, 512 << 20};
  registrar.add_interface("pdmodel", OAR_FORMAT_LIMITS_INTERFACE, OAR_FORMAT_LIMITS_MAJOR,
                          &kLimits);
}
