// The short way to run a program of one segment on the host. A small operator lasts less than a
// session takes to borrow a workspace, so here a run does no more than allocate and call kernels.
#pragma once

#include "api/eager/state.hpp"
#include "exec/session.hpp"

namespace oarlock::api {

// For inputs of one set of shapes. One run uses it at a time.
class HostPlan {
 public:
  static bool can_run(const exec::Session& session);
  HostPlan(const exec::Session& session, Device device, exec::Threads threads,
           const Inputs& inputs);

  bool fits(const Inputs& inputs) const;
  // The inputs must be contiguous.
  TensorList run(const Inputs& inputs, bool results_may_share);

 private:
  struct Result {
    std::shared_ptr<const Layout> layout;
    exec::Buffer::Home home;
    size_t index = 0;  // Of the input or the plan's variable that holds it.
    int64_t offset = 0;
    const void* fixed = nullptr;
  };
  // An input whose elements decide shapes, with those that the plan was made for.
  struct Contents {
    size_t input;
    std::string bytes;
  };
  using Variables = boost::container::small_vector<Storage::Pointer, 4>;

  size_t input_of(int32_t slot) const;
  Result locate(int32_t slot) const;
  void run_kernels(const Inputs& inputs, Variables& variables);

  const exec::Routine& routine_;
  const Device device_;
  exec::Threads threads_;
  std::vector<std::shared_ptr<const Layout>> inputs_;
  std::vector<Contents> contents_;
  std::unique_ptr<exec::Plan> plan_;
  std::vector<Result> results_;
};

}  // namespace oarlock::api
