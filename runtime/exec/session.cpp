#include "exec/session.hpp"

#include "exec/thread_count.hpp"

namespace oarlock::exec {

Threads choose_threads(std::optional<int> wanted) {
  constexpr int kMaxThreads = 1024;
  const size_t cpu_count = usable_cpu_count();
  if (!wanted) return {cpu_count, cpu_count};
  require(*wanted >= 1 && *wanted <= kMaxThreads, "threads must be from 1 to ", kMaxThreads,
          ", not ", *wanted);
  return {static_cast<size_t>(*wanted), cpu_count};
}

Session::Session(std::unique_ptr<Program> program, const Settings& settings,
                 std::shared_ptr<Compiler> compiler)
    : threads_(settings.threads),
      compiler_(std::move(compiler)),
      program_(compiler_->optimize(std::move(program))),
      placements_(place_program(settings)),
      schedule_(*program_, placements_, compiler_->backends().chosen()),
      workspaces_(schedule_, compiler_->backends().chosen(), settings.memory_limit) {}

Placements Session::place_program(const Settings& settings) {
  program_->body->walk([](const Operation& op) {
    require(op.record != builtin().constant || op.results[0]->constant, op.describe(),
            ": its elements are elided; only a saved program has them all");
    require(op.record != builtin().output || op.operands[0]->type->is_tensor(), op.describe(),
            ": an output must be a tensor");
  });
  Builder builder(*program_, *compiler_);
  return place(builder, compiler_->backends(), settings.strict, settings.placement);
}

}  // namespace oarlock::exec
