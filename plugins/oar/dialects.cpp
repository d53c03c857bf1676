#include "dialects.hpp"

#include <algorithm>

namespace oarlock::oar {
namespace {

oar_upgrade upgrade_functions(const std::string& dialect) {
  oar_upgrade functions{};
  if (const auto* table =
          find_interface<oar_upgrade>(dialect.c_str(), OAR_UPGRADE_INTERFACE, OAR_UPGRADE_MAJOR)) {
    std::memcpy(&functions, table, std::min(table->struct_size, sizeof functions));
  }
  return functions;
}

}  // namespace

Dialects::Dialects(Cursor& cursor) {
  std::string lacking;
  for (size_t left = cursor.count(); left > 0; --left) {
    const std::string_view name = cursor.text();
    const uint64_t stored = cursor.number();
    const uint32_t loaded = host->registry->dialect_version(cat(name).c_str());
    const auto [entry, is_new] = upgrades_.try_emplace(name);
    require_sound(is_new, "it lists the dialect '", name, "' twice");
    if (stored > loaded) {
      lacking += cat(lacking.empty() ? "" : "; ", "version ", stored, " of the dialect '", name,
                     loaded == 0 ? "', which no loaded plugin defines"
                                 : cat("', of which only version ", loaded, " is loaded"));
    } else if (stored > 0 && stored < loaded) {  // 0 says that the writer did not know it either.
      entry->second = {static_cast<uint32_t>(stored), upgrade_functions(cat(name))};
    }
  }
  if (!lacking.empty()) unsupported("the program needs ", lacking);
}

const Upgrade& Dialects::upgrade_for(std::string_view name) const {
  const auto found = upgrades_.find(dialect_of(name));
  require_sound(found != upgrades_.end(), "it does not list the dialect of '", name, "'");
  return found->second;
}

}  // namespace oarlock::oar
