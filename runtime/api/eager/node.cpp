#include "api/eager/node.hpp"

#include <cstring>

#include "api/eager/devices.hpp"
#include "api/fork_delay.hpp"
#include "oarlock/functions.hpp"

namespace oarlock {
namespace {

using api::Node;
using api::TensorList;

thread_local bool grad_is_enabled = true;
std::atomic<uint64_t> node_count = 0;

class CustomNode final : public Node {
 public:
  CustomNode(std::string name, BackwardFunction backward)
      : name_(std::move(name)),
        backward_(std::make_shared<BackwardFunction>(std::move(backward))) {}

  std::string_view name() const override { return name_; }

  TensorList apply(TensorList gradients, bool keep) override {
    std::shared_ptr<BackwardFunction> backward;
    {
      const std::lock_guard lock(mutex_);
      backward = keep ? backward_ : std::move(backward_);
    }
    if (!backward) refuse_second_pass();
    const std::vector<Tensor> given = (*backward)({gradients.begin(), gradients.end()});
    api::expect(given.size() == next.size(), name_, ": backward gave ", given.size(),
                " gradients for ", next.size(), " input tensors");
    return {given.begin(), given.end()};
  }

 private:
  std::string name_;
  std::shared_ptr<BackwardFunction> backward_;
};

}  // namespace

bool is_grad_enabled() { return grad_is_enabled; }
void set_grad_enabled(bool mode) { grad_is_enabled = mode; }

Tensor api::ResultType::zeros() const {
  const Tensor on_host = Tensor::empty(layout->dtype, layout->shape);
  std::memset(on_host.data(), 0, on_host.bytes());
  return is_same_device(device, {}) ? on_host : copy_to(device, on_host);
}

Tensor api::ResultType::conform(Tensor gradient, std::string_view source) const {
  const Elements& elements = elements_of(gradient);
  expect(elements.layout->shape == layout->shape, source, " gave a gradient of shape ",
         Ints(gradient.shape()), " for a tensor of shape ", Ints(layout->shape));
  if (!is_same_device(elements.storage->device, device)) gradient = gradient.to(device.name());
  return gradient.dtype() == layout->dtype ? gradient : cast(gradient, layout->dtype);
}

Node::State() : sequence(node_count.fetch_add(1, std::memory_order_relaxed)) {}

// Without recursion, which a long chain would overflow the stack with.
Node::~State() {
  using Pending = boost::container::small_vector<std::shared_ptr<Node>, 8>;
  thread_local Pending* outermost = nullptr;
  Pending pending;
  try {
    for (api::Edge& edge : next) {
      if (edge.node) (outermost ? *outermost : pending).push_back(std::move(edge.node));
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): `next` frees the rest.
  }
  if (outermost) return;
  outermost = &pending;
  while (!pending.empty()) {
    const std::shared_ptr<Node> dropped = std::move(pending.back());
    pending.pop_back();
  }
  outermost = nullptr;
}

void Node::add_input(const Tensor& input) {
  next.push_back(api::needs_gradient(input) ? input.state()->edge : api::Edge());
}

void Node::add_result(const Tensor& result) {
  Tensor::State& state = *result.state();
  state.edge = {shared_from_this(), results.size()};
  results.push_back({state.elements.layout, result.device()});
}

HookHandle Node::add_hook(api::Hook hook) {
  const auto added = std::make_shared<const api::Hook>(std::move(hook));
  const api::ForkDelay delay;
  const std::lock_guard lock(mutex_);
  hooks_.push_back(added);
  return HookHandle([weak_node = weak_from_this(), weak_hook = std::weak_ptr(added)] {
    const auto node = weak_node.lock();
    const auto held = weak_hook.lock();
    if (!node || !held) return false;
    const api::ForkDelay delay;
    const std::lock_guard lock(node->mutex_);
    return std::erase(node->hooks_, held) > 0;
  });
}

std::vector<std::shared_ptr<const api::Hook>> Node::hooks() {
  const api::ForkDelay delay;
  const std::lock_guard lock(mutex_);
  return hooks_;
}

void Node::refuse_second_pass() const {
  api::refuse<GradientError>(name(),
                             ": an earlier backward pass freed the graph; give that pass "
                             "retain_graph to keep it");
}

Node& GradNode::state() const {
  api::expect(state_ != nullptr, "expected a node, got none");
  return *state_;
}

std::string GradNode::name() const { return std::string(state().name()); }

std::vector<GradNode> GradNode::next_functions() const {
  if (state().leaf()) return {GradNode()};
  std::vector<GradNode> nodes;
  for (size_t i = 0; i < state_->next.size(); ++i) {
    if (!state_->is_literal(i)) nodes.emplace_back(state_->next[i].node);
  }
  return nodes;
}

std::vector<TensorInfo> GradNode::input_meta() const {
  const auto leaf = state().leaf() ? state_->leaf()->lock() : nullptr;
  std::vector<TensorInfo> infos;
  for (const api::ResultType& result : state_->results)
    infos.push_back({leaf ? leaf->name : "", result.layout->dtype, result.layout->shape});
  return infos;
}

HookHandle GradNode::register_prehook(std::function<void(const std::vector<Tensor>&)> hook) const {
  return state().add_hook({api::Hook::kOfNode, [hook = std::move(hook)](TensorList& gradients) {
                             hook({gradients.begin(), gradients.end()});
                           }});
}

std::vector<Tensor> with_gradient(std::string name, const std::vector<Tensor>& inputs,
                                  const std::vector<Tensor>& outputs, BackwardFunction backward) {
  bool records = false;
  for (const Tensor& input : inputs) records |= !api::state_of(input).stop_gradient;
  std::vector<Tensor> results;
  for (const Tensor& output : outputs) {
    records &= !output.is_traced();
    results.push_back(output.detach());
  }
  if (!records || !is_grad_enabled()) return results;
  const auto node = std::make_shared<CustomNode>(std::move(name), std::move(backward));
  for (const Tensor& input : inputs) node->add_input(input);
  for (const Tensor& result : results) {
    node->add_result(result);
    result.state()->stop_gradient = false;
  }
  return results;
}

}  // namespace oarlock
