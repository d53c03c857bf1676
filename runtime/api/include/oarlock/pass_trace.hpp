// Watching passes at work.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "oarlock/session.hpp"

namespace oarlock {

using PassObserver = std::function<void(std::string_view pass, const Program& after)>;

// As `run_passes`, or as `optimize` if no pass is named. Shows a copy of the program after each.
OARLOCK_API Program trace_passes(const Program& program, const std::vector<std::string>& passes,
                                 const SessionOptions& options, const PassObserver& observer);

}  // namespace oarlock
