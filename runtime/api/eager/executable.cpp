#include "api/eager/executable.hpp"

#include "api/bridge.hpp"
#include "api/eager/devices.hpp"
#include "oarlock/eager.hpp"

namespace oarlock {
namespace api {
namespace {

std::atomic<int> thread_count = 0;  // 0 until it is first needed.

exec::Session compile(std::unique_ptr<ir::Program> program, Device device, exec::Threads threads) {
  std::shared_ptr<exec::Compiler> compiler = compiler_for(device);
  const exec::Backend& backend = compiler->backends().chosen();
  for (const TensorInfo& input : ports_of(*program, ir::builtin().input)) {
    if ((backend.target().flags & OAR_TARGET_FIXED_SHAPES) &&
        ir::element_count(input.shape) == ir::kUnknownDim) {
      ir::unsupported("the backend ", backend.name(), " needs fixed shapes, but input '",
                      input.name, "' has none");
    }
  }
  return {std::move(program), {threads}, std::move(compiler)};
}

}  // namespace

Executable::Executable(std::unique_ptr<ir::Program> program, Device device, int threads)
    : device_(device),
      threads_(exec::choose_threads(threads)),
      session_(compile(std::move(program), device, threads_)),
      has_host_plans_(HostPlan::can_run(session_)) {}

bool Executable::serves(Device device, int threads) const {
  return static_cast<size_t>(threads) == threads_.count && is_same_device(device, device_);
}

TensorList Executable::run(const Inputs& inputs, bool results_may_share) {
  if (!has_host_plans_) return run_session(inputs);
  std::unique_ptr<HostPlan> plan(idle_plan_.exchange(nullptr));
  if (!plan || !plan->fits(inputs))
    plan = std::make_unique<HostPlan>(session_, device_, threads_, inputs);
  TensorList results = plan->run(inputs, results_may_share);
  delete idle_plan_.exchange(plan.release());
  return results;
}

TensorList Executable::run_session(const Inputs& inputs) const {
  std::vector<ir::Variable> variables;
  for (const Tensor* input : inputs) variables.push_back(to_variable(*input));
  TensorList results;
  for (ir::Variable& output : session_.run(variables, {})) {
    results.push_back(to_tensor(std::move(output), session_.backend().name().c_str()));
    if (device_.is_host()) elements_of(results.back()).storage->device = device_;
  }
  // Hundreds of executables cannot each keep an arena.
  if (session_.workspaces().bytes_held() > size_t{1} << 20) session_.workspaces().release_idle();
  return results;
}

}  // namespace api

int get_num_threads() {
  // A count that another thread sets meanwhile wins.
  if (int unset = 0; api::thread_count == unset) {
    api::thread_count.compare_exchange_strong(unset,
                                              static_cast<int>(exec::choose_threads({}).count));
  }
  return api::thread_count;
}

void set_num_threads(int count) {
  api::translate_errors([&] { exec::choose_threads(count); });
  api::thread_count = count;
}

}  // namespace oarlock
