#include "api/compilations.hpp"

#include <algorithm>

#include "api/bridge.hpp"
#include "api/fork_delay.hpp"
#include "ir/verifier.hpp"

namespace oarlock::api {
namespace {

constexpr size_t kMaxFixedShapes = 16;
constexpr std::chrono::milliseconds kPollInterval(20);

std::vector<TensorInfo> admitted_inputs(const ir::Program& program) {
  std::vector<TensorInfo> inputs = ports_of(program, ir::builtin().input);
  auto input = inputs.begin();
  for (const ir::Operation* op = program.body->first; op; op = op->next) {
    if (op->record != ir::builtin().input) continue;
    if (op->attr("loose")->integer() != 0) std::ranges::fill(input->shape, ir::kUnknownDim);
    ++input;
  }
  return inputs;
}

bool is_fixed(const TensorInfo& input) {
  return std::ranges::count(input.shape, ir::kUnknownDim) == 0;
}

}  // namespace

Compilations::Compilations(std::unique_ptr<ir::Program> program, const SessionOptions& options)
    : settings_{exec::choose_threads(options.threads), options.memory_limit, options.strict},
      compiler_(std::make_shared<exec::Compiler>(options.device, options.options)) {
  ir::Builder builder(*program, *compiler_);
  ir::pin_input_shapes(builder, options.shapes);
  admitted_ = admitted_inputs(*program);
  if (!(backend().target().flags & OAR_TARGET_FIXED_SHAPES) ||
      std::ranges::all_of(admitted_, is_fixed)) {
    only_ = std::make_shared<CompiledModel>(std::move(program), settings_, compiler_);
    return;
  }
  ir::require_known_operators(*program, plugin::note_on_skipped_plugins());
  source_ = std::move(program);
}

std::vector<Tensor> Compilations::run(const std::vector<Tensor>& inputs,
                                      const RunOptions& options) {
  if (only_) return only_->run(inputs, options);
  if (!settings_.memory_limit) return compile_for(inputs)->run(inputs, options);
  // Each compilation keeps to the limit by itself, so only one at a time may hold memory.
  const auto turn = wait_for_turn(options);
  const Compiled compiled = compile_for(inputs);
  for (const Compiled& other : all()) {
    if (other != compiled && other->session.workspaces().bytes_held() > 0)
      other->session.workspaces().release_idle();
  }
  return compiled->run(inputs, options);
}

std::unique_lock<std::timed_mutex> Compilations::wait_for_turn(const RunOptions& options) {
  std::unique_lock lock(exec::of_this_process(turn_).mutex, std::defer_lock);
  while (!lock.try_lock_for(kPollInterval)) {
    if (options.cancelled && options.cancelled())
      ir::raise(OAR_ERROR_CANCELLED, "the run was cancelled");
  }
  return lock;
}

Compilations::Compiled Compilations::find(const ir::InputShapes& shapes) {
  const std::lock_guard lock(entries_mutex_);
  const auto found = std::ranges::find(entries_, shapes, &Entry::shapes);
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  return found->compiled;
}

Compilations::Compiled Compilations::compile_for(const std::vector<Tensor>& inputs) {
  ir::InputShapes shapes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_input(admitted_[i], inputs[i]);
    shapes[admitted_[i].name] = inputs[i].shape();
  }
  const ForkDelay delay;
  if (Compiled known = find(shapes)) return known;
  const std::lock_guard compiling(compiling_);
  if (Compiled made_meanwhile = find(shapes)) return made_meanwhile;
  std::unique_ptr<ir::Program> program = source_->clone();
  ir::Builder builder(*program, *compiler_);
  ir::pin_input_shapes(builder, shapes);
  Compiled compiled = std::make_shared<CompiledModel>(std::move(program), settings_, compiler_);
  std::list<Entry> dropped;  // Outside the lock.
  const std::lock_guard lock(entries_mutex_);
  entries_.push_front({shapes, compiled});
  if (entries_.size() > kMaxFixedShapes)
    dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
  return compiled;
}

std::vector<Compilations::Compiled> Compilations::all() {
  if (only_) return {only_};
  const ForkDelay delay;
  const std::lock_guard lock(entries_mutex_);
  std::vector<Compiled> compiled;
  for (const Entry& entry : entries_) compiled.push_back(entry.compiled);
  return compiled;
}

}  // namespace oarlock::api
