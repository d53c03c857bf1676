// The plans of all a schedule's segments, joined into one arena and told as oarlock/compile.h does.
#pragma once

#include "exec/plan.hpp"
#include "oarlock/compile.h"

namespace oarlock::exec {

struct JoinedPlan {
  // The dimensions of every input must be known.
  JoinedPlan(const Routine& main, const Backend& chosen);

  std::vector<const Operation*> unplanned;  // If there is one, there is no body.
  const oar_planned_block* body = nullptr;
  size_t arena_bytes = 0;
  Pool pool;
  std::vector<std::unique_ptr<Plan>> parts;
};

}  // namespace oarlock::exec
