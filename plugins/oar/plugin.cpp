#include "layout.hpp"

OARLOCK_PLUGIN("oar", "1.0", registrar) {
  registrar.add_format({.name = "oar",
                        .doc = "A program in any mix of dialects, with its weights.",
                        .suffixes = ".oar",
                        .probe =
                            [](std::string_view head) noexcept {
                              return head.starts_with(oarlock::oar::kMagic) ? 100 : 0;
                            },
                        .read = oarlock::oar::read,
                        .write = oarlock::oar::write});
}
