// The backward graph that operations on tensors record, and running it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "oarlock/tensor.hpp"

namespace oarlock {

// The graph cannot give what is asked: it was freed, or a tensor that it saved has changed.
class OARLOCK_API GradientError : public Error {
 public:
  explicit GradientError(const std::string& message) : Error(ErrorCode::kInvalid, message) {}
};

// Dropping it leaves the hook in place.
class OARLOCK_API HookHandle {
 public:
  explicit HookHandle(std::function<bool()> remove) : remove_(std::move(remove)) {}
  // False if the hook had gone already.
  bool remove() const { return remove_(); }

 private:
  std::function<bool()> remove_;
};

// One call in a backward graph, or the end of the graph at a leaf. It keeps those after it alive.
class OARLOCK_API GradNode {
 public:
  class State;

  GradNode() = default;
  explicit GradNode(std::shared_ptr<State> state) : state_(std::move(state)) {}
  explicit operator bool() const { return state_ != nullptr; }

  // As in Paddle: "MatmulGradNode", or "GradNodeAccumulation" at a leaf.
  std::string name() const;
  // For each tensor that the call took, the node that its gradient goes to, or no node.
  std::vector<GradNode> next_functions() const;
  // The same for every handle of one node.
  uintptr_t node_ptr() const { return reinterpret_cast<uintptr_t>(state_.get()); }
  // The tensors whose gradients it takes: the call's results, or the leaf, which has its name.
  std::vector<TensorInfo> input_meta() const;
  // `hook` sees those gradients just before the node runs. One that did not arrive is no tensor.
  HookHandle register_prehook(std::function<void(const std::vector<Tensor>&)> hook) const;

 private:
  State& state() const;

  std::shared_ptr<State> state_;
};

// Whether operations on this thread record their gradients.
OARLOCK_API bool is_grad_enabled();
OARLOCK_API void set_grad_enabled(bool mode);

// Turns recording off, or on, on this thread while it lives.
class GradMode {
 public:
  explicit GradMode(bool mode) : outer_(is_grad_enabled()) { set_grad_enabled(mode); }
  GradMode(const GradMode&) = delete;
  ~GradMode() { set_grad_enabled(outer_); }

 private:
  bool outer_;
};

struct NoGrad : GradMode {
  NoGrad() : GradMode(false) {}
};

struct GradOptions {
  std::vector<Tensor> grad_outputs;  // Ones where there is no tensor.
  std::optional<bool> retain_graph;  // By default, as `create_graph`.
  bool create_graph = false;         // Lets the gradients be differentiated in their turn.
  bool allow_unused = false;         // An input that no output depends on gets no tensor.
  std::vector<Tensor> no_grad_vars;  // No gradient flows through these.
};

// The gradients of the outputs' sum with respect to `inputs`. No tensor's `grad` changes.
OARLOCK_API std::vector<Tensor> grad(const std::vector<Tensor>& outputs,
                                     const std::vector<Tensor>& inputs,
                                     const GradOptions& options = {});
// Tensor::backward from several tensors at once.
OARLOCK_API void backward(const std::vector<Tensor>& tensors,
                          const std::vector<Tensor>& grad_tensors = {}, bool retain_graph = false);

// Takes a gradient for each output, and gives one, or no tensor, for each input. A gradient that
// did not arrive is no tensor.
using BackwardFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

// Gives `outputs` again, as the results of one node that leads to `inputs`.
OARLOCK_API std::vector<Tensor> with_gradient(std::string name, const std::vector<Tensor>& inputs,
                                              const std::vector<Tensor>& outputs,
                                              BackwardFunction backward);

}  // namespace oarlock
