// Cutting a routine where planning has to wait for data, and finding what lives across the cuts.
#pragma once

#include "exec/schedule.hpp"

namespace oarlock::exec {

// Takes ids from `segment_count`.
void cut_into_segments(Routine& routine, bool is_region, size_t& segment_count);

}  // namespace oarlock::exec
