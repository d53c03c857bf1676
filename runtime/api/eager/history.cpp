// A tensor's place in the backward graph, and the gradient that it keeps.

#include "api/eager/node.hpp"
#include "api/fork_delay.hpp"
#include "oarlock/functions.hpp"

namespace oarlock {
namespace {

using api::Node;
using api::TensorList;

// A gradient may share its elements with others, or with a tensor of the user's.
Tensor unshared(const Tensor& gradient) {
  const api::Elements& elements = api::elements_of(gradient);
  const bool is_ours = gradient.state().use_count() == 1 && elements.storage->is_exclusive() &&
                       elements.layout->is_dense;
  return is_ours ? gradient.detach() : api::copy_of_elements(gradient);
}

// Gives the old one, to be dropped outside the lock: freeing borrowed memory runs others' code.
Tensor exchange_grad(Tensor::State& state, Tensor gradient, bool is_zero = false) {
  const api::ForkDelay delay;
  const std::lock_guard lock(state.grad_mutex);
  state.grad_is_zero = is_zero && (state.grad || state.grad_is_zero);
  return std::exchange(state.grad, std::move(gradient));
}

class LeafNode final : public Node {
 public:
  explicit LeafNode(const Tensor& tensor) : leaf_(tensor.state()) {}

  std::string_view name() const override { return "GradNodeAccumulation"; }
  const std::weak_ptr<Tensor::State>* leaf() const override { return &leaf_; }

  TensorList apply(TensorList gradients, bool /*keep*/) override {
    const std::shared_ptr<Tensor::State> state = leaf_.lock();
    if (!state) return {};
    Tensor earlier;
    const api::ForkDelay delay;
    const std::lock_guard lock(state->grad_mutex);
    earlier = state->grad;
    state->grad = earlier ? add(earlier, gradients[0]) : unshared(gradients[0]);
    state->grad_is_zero = false;
    return {};
  }

 private:
  std::weak_ptr<Tensor::State> leaf_;
};

void add_leaf_node(const Tensor& tensor) {
  if (!tensor.state()->edge.node) std::make_shared<LeafNode>(tensor)->add_result(tensor);
}

}  // namespace

bool Tensor::stop_gradient() const { return api::state_of(*this).stop_gradient; }

void Tensor::set_stop_gradient(bool stop) const {
  // A traced program has no backward graph.
  if (api::state_of(*this).traced) return;
  if (!stop) add_leaf_node(*this);
  state_->stop_gradient = stop;
}

bool Tensor::is_leaf() const {
  const api::Edge& edge = api::state_of(*this).edge;
  return !edge.node || edge.node->leaf();
}

Tensor Tensor::detach() const {
  Tensor detached = api::make_tensor(api::state_of(*this).elements);
  detached.state_->traced = state_->traced;
  return detached;
}

void Tensor::backward(const Tensor& grad_tensor, bool retain_graph) const {
  oarlock::backward({*this}, {grad_tensor}, retain_graph);
}

Tensor Tensor::grad() const {
  State& state = api::state_of(*this);
  const api::ForkDelay delay;
  const std::lock_guard lock(state.grad_mutex);
  if (std::exchange(state.grad_is_zero, false))
    state.grad = api::ResultType{state.elements.layout, device()}.zeros();
  return state.grad;
}

void Tensor::set_grad(const Tensor& gradient) const {
  const api::ResultType type{api::elements_of(*this).layout, device()};
  exchange_grad(*state_, gradient ? type.conform(gradient.detach(), "the caller") : Tensor());
}

void Tensor::clear_grad(bool set_to_zero) const {
  exchange_grad(api::state_of(*this), {}, set_to_zero);
}

GradNode Tensor::grad_fn() const {
  if (api::state_of(*this).is_created) add_leaf_node(*this);
  return GradNode(state_->edge.node);
}

HookHandle Tensor::register_hook(std::function<Tensor(const Tensor&)> hook) const {
  api::expect<GradientError>(!stop_gradient(),
                             "register_hook: the tensor stops gradients, so none will reach it");
  const auto& [node, result] = state_->edge;
  auto run = [hook = std::move(hook), index = result,
              type = node->results[result]](TensorList& gradients) {
    Tensor& gradient = gradients[index];
    if (!gradient) return;
    // The hook may change it in place.
    if (gradient.stop_gradient()) gradient = unshared(gradient);
    if (Tensor given = hook(gradient)) gradient = type.conform(std::move(given), "a hook");
  };
  return node->add_hook({api::Hook::kOfTensor, std::move(run)});
}

void Tensor::retain_grads() const {
  if (stop_gradient() || is_leaf() || std::exchange(state_->retains_grad, true)) return;
  const auto retain = [weak = std::weak_ptr(state_),
                       index = state_->edge.result](TensorList& gradients) {
    if (const auto state = weak.lock(); state && gradients[index])
      exchange_grad(*state, api::copy_of_elements(gradients[index]));
  };
  state_->edge.node->add_hook({api::Hook::kRetainsGradient, retain});
}

void Tensor::update(const std::function<Tensor(const Tensor&)>& compute) const {
  api::expect(!is_grad_enabled() || stop_gradient() || !is_leaf(),
              "a leaf that needs gradients cannot be changed in place, except under no_grad");
  Tensor before = *this;
  if (is_grad_enabled() && !is_traced()) {
    // The operation may save its operand, which is about to be overwritten.
    before = api::copy_of_elements(*this);
    before.state_->edge = state_->edge;
    before.state_->stop_gradient = state_->stop_gradient;
  }
  const Tensor after = compute(before);
  if (is_traced() && after.is_traced()) {
    api::expect(after.dtype() == dtype() && after.ndim() == ndim(), "cannot write ", after,
                " over ", *this);
    state_->traced = after.state_->traced;
    return;
  }
  api::expect(!after.is_traced(),
              "a traced value cannot be written into a tensor that is not traced; make that one "
              "from an input, as with zeros_like");
  set_value(after);
  if (after.stop_gradient()) return;
  state_->edge = after.state_->edge;
  state_->stop_gradient = false;
  if (std::exchange(state_->retains_grad, false)) retain_grads();
}

}  // namespace oarlock
