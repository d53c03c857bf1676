// Where a run's time goes.
#pragma once

#include "reports.hpp"

namespace oarlock::cli {

// One run's events, in the order in which they start.
std::vector<ProfileEvent> profile_run(const Session& session, const NamedTensors& inputs);
// Each operation's median time over this many runs.
Profile profile(const Session& session, const NamedTensors& inputs, size_t runs);

}  // namespace oarlock::cli
