// A program made ready to run.
#pragma once

#include "exec/compiler.hpp"
#include "exec/run.hpp"

namespace oarlock::exec {

struct Settings {
  Threads threads;
  std::optional<size_t> memory_limit;
  bool strict = false;
  PlacementOptions placement;
};

Threads choose_threads(std::optional<int> wanted);

class Session {
 public:
  Session(std::unique_ptr<Program> program, const Settings& settings,
          std::shared_ptr<Compiler> compiler);

  const Program& program() const { return *program_; }
  const Placements& placements() const { return placements_; }
  const Schedule& schedule() const { return schedule_; }
  const Backend& backend() const { return compiler_->backends().chosen(); }
  WorkspacePool& workspaces() const { return workspaces_; }

  // Takes one dense tensor for each input, in the program's order, of a type that it admits. If any
  // is in the chosen device's memory, the outputs are too.
  std::vector<Variable> run(std::span<const Variable> inputs, const RunHooks& hooks) const {
    return run_schedule(schedule_, backend(), workspaces_, threads_, inputs, hooks);
  }

 private:
  Placements place_program(const Settings& settings);

  const Threads threads_;
  const std::shared_ptr<Compiler> compiler_;
  const std::unique_ptr<Program> program_;
  const Placements placements_;
  const Schedule schedule_;
  mutable WorkspacePool workspaces_;
};

}  // namespace oarlock::exec
