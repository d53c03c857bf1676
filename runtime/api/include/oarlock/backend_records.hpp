// A backend's records as the host holds them, for tools that watch one, such as `oarlock conform`.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "oarlock/error.hpp"
#include "oarlock/plugin.h"

namespace oarlock {

// The strings in the records are gone. A tool may replace their data and functions, but only while
// no session exists that uses the backend, and no other thread calls oarlock.
struct BackendRecords {
  const oar_host* host;
  oar_backend_def* backend;
  std::vector<std::pair<std::string, oar_kernel_def*>> kernels;  // With their operators' names.
};

OARLOCK_API BackendRecords backend_records(const std::string& name);

}  // namespace oarlock
