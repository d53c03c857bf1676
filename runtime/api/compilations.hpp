// The compilations of one session: one for all shapes, or, for a backend that needs fixed shapes,
// one for each of the latest that came.
#pragma once

#include <list>
#include <mutex>

#include "api/compiled_model.hpp"
#include "ir/lowering.hpp"

namespace oarlock::api {

class Compilations {
 public:
  using Compiled = std::shared_ptr<const CompiledModel>;

  Compilations(std::unique_ptr<ir::Program> program, const SessionOptions& options);
  ~Compilations() { delete exec::own_state(turn_.load()); }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const RunOptions& options);
  // The latest used comes first.
  std::vector<Compiled> all();
  const exec::Backend& backend() const { return compiler_->backends().chosen(); }
  size_t thread_count() const { return settings_.threads.count; }

 private:
  struct Entry {
    ir::InputShapes shapes;
    Compiled compiled;
  };

  struct Turn {
    const uint32_t generation = exec::fork_generation();
    std::timed_mutex mutex;
  };

  std::unique_lock<std::timed_mutex> wait_for_turn(const RunOptions& options);
  // Null if there is none. Otherwise it becomes the latest used.
  Compiled find(const ir::InputShapes& shapes);
  Compiled compile_for(const std::vector<Tensor>& inputs);

  const exec::Settings settings_;
  const std::shared_ptr<exec::Compiler> compiler_;
  Compiled only_;

  // Without `only_`.
  std::unique_ptr<ir::Program> source_;
  std::vector<TensorInfo> admitted_;
  std::atomic<Turn*> turn_{nullptr};  // To run under a memory limit.
  std::mutex compiling_;
  // Never held while plugins run: a pass may wait for a thread that wants the entries.
  std::mutex entries_mutex_;
  std::list<Entry> entries_;
};

}  // namespace oarlock::api
