// A program that is compiled for one device and one number of threads.
#pragma once

#include "api/eager/host_plan.hpp"

namespace oarlock::api {

// Any number of threads may run it.
class Executable {
 public:
  Executable(std::unique_ptr<ir::Program> program, Device device, int threads);
  ~Executable() { delete idle_plan_.load(); }

  bool serves(Device device, int threads) const;
  // The inputs must be contiguous.
  TensorList run(const Inputs& inputs, bool results_may_share);

 private:
  TensorList run_session(const Inputs& inputs) const;

  const Device device_;
  const exec::Threads threads_;
  const exec::Session session_;
  const bool has_host_plans_;
  std::atomic<HostPlan*> idle_plan_ = nullptr;
};

}  // namespace oarlock::api
