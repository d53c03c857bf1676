// A program made ready to run.
#pragma once

#include "exec/compiler.hpp"
#include "exec/run.hpp"

namespace oarlock::exec {

struct Settings {
  std::string device;
  std::optional<int> threads;
  std::optional<size_t> memory_limit;
  bool strict;
  std::map<std::string, std::string> options;
};

class Session {
 public:
  Session(std::unique_ptr<Program> program, const Settings& settings);

  const Program& program() const { return *program_; }
  const Placements& placements() const { return placements_; }
  size_t thread_count() const { return threads_.count; }
  WorkspacePool& workspaces() const { return workspaces_; }

  // Takes one dense host tensor for each input, in the program's order, of a type that it admits.
  std::vector<Variable> run(std::span<const Variable> inputs, const RunHooks& hooks) const {
    return run_schedule(schedule_, compiler_.backends().chosen(), workspaces_, threads_, inputs,
                        hooks);
  }

 private:
  Placements place_program(bool strict);

  const Threads threads_;
  Compiler compiler_;
  const std::unique_ptr<Program> program_;
  const Placements placements_;
  const Schedule schedule_;
  mutable WorkspacePool workspaces_;
};

// Makes the C library hand the memory that has been freed back to the system.
void trim_heap();

}  // namespace oarlock::exec
