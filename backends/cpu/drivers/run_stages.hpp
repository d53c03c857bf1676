// Runs a planned chain on the host's threads.
#pragma once

#include "conv/chain.hpp"
#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu::conv {

inline void run_stages(const sdk::Call& call, const Chain& chain, const ChainPlan& plan,
                       ChainData data) {
  for (int64_t round = 0; round < plan.rounds; ++round, data.skip_images(plan.batch)) {
    for (const ChainPlan::Stage& stage : plan.stages) {
      const int64_t tasks = plan.batch * stage.tiles();
      if (stage.one_thread) {
        for (int64_t task = 0; task < tasks; ++task) chain.run_task(plan, stage, data, task, 0);
      } else {
        call.parallel_for(tasks, [&](size_t task, size_t thread) {
          chain.run_task(plan, stage, data, task, thread);
        });
      }
    }
  }
}

}  // namespace oarlock::cpu::conv
