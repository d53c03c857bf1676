// Running a model.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "oarlock/program.hpp"

namespace oarlock {

struct SessionOptions {
  std::string device = "cpu";          // A backend's name with an optional index, as in "cuda:1".
  std::optional<int> threads;          // By default, what affinity and the cgroup's quota allow.
  std::optional<size_t> memory_limit;  // Bytes of working memory for all concurrent runs together.
  bool strict = false;                 // Makes a fallback to another backend an error.
  Options options;
  // Pins inputs to these shapes, in which -1 stays free. Other shapes are then an error. A backend
  // that needs fixed shapes compiles for them at once, and otherwise for each new shape of a run.
  std::map<std::string, Shape> shapes;
};

// What a session's backend says of its device.
struct Target {
  std::string backend;
  std::string device_name;  // May be empty.
  int precision_bits;       // Of the significand in its float32 arithmetic: 24, or 11 for half.
  bool needs_fixed_shapes;
};

struct Placement {
  std::string op;
  std::string location;
  std::string backend;
  std::string kernel;  // The variant that the backend chose, if it names one.
  bool is_fallback;    // False for shape arithmetic, which always runs on the host.
};

struct ProfileEvent {
  Placement placement;
  std::string shapes;
  int64_t start_ns;  // Of std::chrono::steady_clock.
  int64_t duration_ns;
  double flops;
  double bytes;  // Of the operands and results.
  int depth;     // The number of regions around the operation, whose own event includes this one.
};

// The functions are called on the thread that called `run`. What they throw ends the run and comes
// out of it.
struct RunOptions {
  // Asked between operations. True ends the run with ErrorCode::kCancelled.
  std::function<bool()> cancelled;
  std::function<void(const ProfileEvent&)> profile;
  // After this long, the run ends with ErrorCode::kCancelled before its next operation.
  std::optional<std::chrono::duration<double>> timeout;
};

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

// Immutable once built: any number of threads may run it at once.
class OARLOCK_API Session {
 public:
  // The leaner of the two: the weights as they were read are not kept.
  explicit Session(const std::filesystem::path& model, const SessionOptions& options = {});
  explicit Session(const Program& program, const SessionOptions& options = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  // Outputs come in the model's order and own their memory. They stay on the session's device if
  // any input is there.
  NamedTensors run(const NamedTensors& inputs, const RunOptions& options = {}) const;
  NamedTensors run(const std::vector<Tensor>& inputs, const RunOptions& options = {}) const;

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  // If shapes must be fixed and are not pinned, this and `text` are of the latest run, or empty.
  std::vector<Placement> placement() const;
  Target target() const;
  int threads() const;
  // The text form of what runs.
  std::string text() const;
  // Working memory held now, in use or kept for the next run.
  size_t memory_held() const;
  // Gives the working memory that no run is using back to the system.
  void release_memory() const;

  struct State;
  State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

// What a session would make of `program` before it creates kernels.
OARLOCK_API Program optimize(const Program& program, const SessionOptions& options = {});
// Runs only these passes, in this order, on a copy. "lower" and "decompose" are the core's.
OARLOCK_API Program run_passes(const Program& program, const std::vector<std::string>& passes,
                               const SessionOptions& options = {});

}  // namespace oarlock
