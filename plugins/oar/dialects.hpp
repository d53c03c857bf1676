// The dialects that a file uses, against those that are loaded.
#pragma once

#include <map>

#include "cursor.hpp"
#include "oarlock/upgrade.h"

namespace oarlock::oar {

// Of a dialect that has moved on since the file was written.
struct Upgrade {
  uint32_t stored_version = 0;
  oar_upgrade functions{};  // Null where it has none.
};

class Dialects {
 public:
  // Fails, naming them all, if any is missing or older than in the file.
  explicit Dialects(Cursor& cursor);

  // For the name of an operator, a type or an attribute.
  const Upgrade& upgrade_for(std::string_view name) const;

 private:
  std::map<std::string_view, Upgrade> upgrades_;
};

}  // namespace oarlock::oar
