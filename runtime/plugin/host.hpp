// The host's side of the ABI.
#pragma once

#include <algorithm>
#include <cstring>

#include "oarlock/plugin.h"

namespace oarlock::plugin {

extern const oar_host host;
extern const oar_ir_api ir_api;
extern const oar_registry_api registry_api;

// A plugin's struct at the host's size: what an older plugin lacks is zero.
template <class Struct>
Struct at_host_size(const Struct* given) {
  Struct copy{};
  std::memcpy(&copy, given, std::min(given->struct_size, sizeof copy));
  return copy;
}

}  // namespace oarlock::plugin
