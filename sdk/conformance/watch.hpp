// Stands between the host and a backend's kernels, to count them and to fence their tensors.
#pragma once

#include <atomic>
#include <deque>
#include <string>
#include <vector>

#include "memory.hpp"

namespace oarlock::conformance {

// Unless it is kAsPlanned, each tensor that a kernel sees lies alone inside a fence. The last two
// apply where the kernel says that it takes them.
enum class Layout { kAsPlanned, kDense, kPitched, kStrided };

class Watch {
 public:
  struct Kernel {
    Watch& watch;
    std::string op;
    oar_kernel_def def;  // As the plugin gave it.
    std::atomic<bool> has_run;
  };

  // For the rest of the process. No session may have used the backend's kernels yet.
  static Watch& start(const std::string& backend);

  const oar_backend_def& backend() const { return backend_; }
  // Of the device as it was first opened.
  const Memory& memory() const { return memory_; }
  std::vector<std::string> operators_run() const;

  Layout layout = Layout::kAsPlanned;  // For the kernels that are created from now on.
  std::atomic<size_t> kernels_created = 0;

 private:
  Watch() = default;
  void wrap(oar_backend_def& def);

  oar_backend_def backend_{};
  Memory memory_;
  bool is_open_ = false;
  std::deque<Kernel> kernels_;
};

}  // namespace oarlock::conformance
