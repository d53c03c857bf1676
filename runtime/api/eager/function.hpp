// A program that is called on tensors, as one node of the backward graph.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "api/derivative.hpp"
#include "api/eager/growing_list.hpp"
#include "api/eager/state.hpp"

namespace oarlock::api {

class Executable;

struct FunctionOptions {
  std::string node_name;             // Empty if its results never need gradients.
  bool saves_intermediates = false;  // As in DerivativeRequest.
  bool results_may_share = false;    // With the inputs and with each other.
  // For each input, whether it is a number that `next_functions` leaves out. None is, if empty.
  std::vector<bool> is_literal;
};

// Compiled once for each device, and differentiated once for each set of inputs that need it. It
// must be owned by a shared_ptr. Any number of threads may call it.
class Function : public std::enable_shared_from_this<Function> {
 public:
  using Wanted = boost::container::small_vector<bool, 16>;  // For each input.

  // What differentiating gives. `error` is for `backward` to report: the call itself can succeed.
  struct Backward {
    Wanted wanted;
    bool saves_intermediates = false;
    std::shared_ptr<Function> forward;   // Null if it saves no value of its own.
    std::shared_ptr<Function> backward;  // Null if no gradient comes of it.
    std::vector<BackwardInput> inputs;
    std::vector<size_t> outputs;
    std::string error;
  };

  Function(std::unique_ptr<ir::Program> program, FunctionOptions options);
  ~Function();

  // These throw oarlock::Error. The first checks the inputs against the program's.
  std::vector<Tensor> operator()(std::span<const Tensor> inputs);
  // With `known_result`, nothing runs and only the node is made.
  TensorList call(const Inputs& inputs, const Tensor* known_result = nullptr);
  // Does what `call` would compile and differentiate first. False if any of that fails.
  bool can_call(const Inputs& inputs);

  const Backward& backward_for(const Wanted& wanted, bool saves_intermediates);
  const FunctionOptions& options() const { return options_; }
  size_t output_count() const { return outputs_.size(); }

 private:
  Executable& executable_for(Device device);
  TensorList run(const Inputs& inputs);
  // Null if the call is not recorded.
  const Backward* backward_for(const Inputs& inputs);
  std::unique_ptr<Backward> differentiate(const Wanted& wanted, bool saves_intermediates) const;

  const std::unique_ptr<ir::Program> program_;
  const FunctionOptions options_;
  const std::vector<TensorInfo> inputs_;
  const std::vector<TensorInfo> outputs_;
  GrowingList<Executable> executables_;
  GrowingList<Backward> backwards_;
};

}  // namespace oarlock::api
