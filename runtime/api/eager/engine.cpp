// Running the backward graph.

#include <algorithm>
#include <set>
#include <unordered_map>

#include "api/eager/node.hpp"
#include "oarlock/functions.hpp"

namespace oarlock {
namespace api {
namespace {

class BackwardPass {
 public:
  // With `targets`, it finds their gradients. Without, it gives every leaf its own.
  BackwardPass(const std::vector<Tensor>& roots, const std::vector<Tensor>* targets,
               const std::vector<Tensor>& barriers)
      : fills_leaves_(!targets) {
    for (const Tensor& barrier : barriers) {
      const Edge& edge = state_of(barrier).edge;
      barriers_.emplace(edge.node.get(), edge.result);
    }
    for (const Tensor& root : roots) {
      elements_of(root);
      if (needs_gradient(root)) discover(root.state()->edge.node);
    }
    // Nodes join the list while it is walked.
    for (size_t i = 0; i < order_.size(); ++i) {
      for (const Edge& edge : order_[i]->node->next) {
        if (is_open(edge)) discover(edge.node);
      }
    }
    std::ranges::sort(order_, {}, [](const Task* task) { return task->node->sequence; });
    if (targets) keep_ways_to(*targets);
  }

  void seed(const Tensor& root, const Tensor& gradient) {
    if (needs_gradient(root))
      send(root.state()->edge, gradient ? gradient : ones_like(root), "the caller");
  }

  void run(bool retain_graph) {
    for (; !order_.empty(); order_.pop_back()) {
      Task& task = *order_.back();
      const auto exists = [](const Tensor& gradient) { return static_cast<bool>(gradient); };
      if (std::ranges::none_of(task.gradients, exists)) continue;
      Node& node = *task.node;
      const auto hooks = node.hooks();
      for (const auto& hook : hooks) {
        if (runs_first(*hook, node)) hook->run(task.gradients);
      }
      if (!task.must_run) continue;
      for (const auto& hook : hooks) {
        if (hook->kind == Hook::kOfNode) hook->run(task.gradients);
      }
      TensorList onward = node.apply(
          task.is_target ? TensorList(task.gradients) : std::exchange(task.gradients, {}),
          retain_graph);
      for (size_t i = 0; i < onward.size(); ++i) {
        if (onward[i] && is_open(node.next[i]))
          send(node.next[i], std::move(onward[i]), node.name());
      }
    }
  }

  bool reaches(const Tensor& target) { return task_of(state_of(target).edge) != nullptr; }

  Tensor gradient_of(const Tensor& target) {
    const Edge& edge = target.state()->edge;
    const Task* task = task_of(edge);
    return task ? task->gradients[edge.result] : Tensor();
  }

 private:
  struct Task {
    std::shared_ptr<Node> node;
    TensorList gradients;
    bool must_run = true;
    bool is_target = false;
  };

  // As in Paddle, `grad` runs no hook of a leaf.
  bool runs_first(const Hook& hook, const Node& node) const {
    if (hook.kind == Hook::kOfNode) return false;
    return fills_leaves_ || (hook.kind == Hook::kOfTensor && !node.leaf());
  }

  bool is_open(const Edge& edge) const {
    return edge.node && !barriers_.contains({edge.node.get(), edge.result});
  }

  Task* task_of(const Edge& edge) {
    const auto found = tasks_.find(edge.node.get());
    return found == tasks_.end() ? nullptr : &found->second;
  }

  void discover(const std::shared_ptr<Node>& node) {
    const auto [entry, is_new] = tasks_.try_emplace(node.get());
    if (!is_new) return;
    entry->second.node = node;
    entry->second.gradients.resize(node->results.size());
    order_.push_back(&entry->second);
  }

  void keep_ways_to(const std::vector<Tensor>& targets) {
    for (const Tensor& target : targets) {
      if (Task* task = task_of(state_of(target).edge)) task->is_target = true;
    }
    for (Task* task : order_) {
      task->must_run = std::ranges::any_of(task->node->next, [&](const Edge& edge) {
        return is_open(edge) && (task_of(edge)->must_run || task_of(edge)->is_target);
      });
    }
  }

  void send(const Edge& edge, Tensor gradient, std::string_view source) {
    Task& task = *task_of(edge);
    if (!task.must_run && !task.is_target) return;
    gradient = edge.node->results[edge.result].conform(std::move(gradient), source);
    Tensor& total = task.gradients[edge.result];
    total = total ? add(total, gradient) : std::move(gradient);
  }

  const bool fills_leaves_;
  std::set<std::pair<const Node*, size_t>> barriers_;
  std::unordered_map<const Node*, Task> tasks_;
  std::vector<Task*> order_;  // The earliest node first: the pass runs from the back.
};

void seed_all(BackwardPass& pass, const std::vector<Tensor>& roots,
              const std::vector<Tensor>& gradients) {
  expect(gradients.empty() || gradients.size() == roots.size(), "got ", gradients.size(),
         " gradients for ", roots.size(), " tensors");
  for (size_t i = 0; i < roots.size(); ++i)
    pass.seed(roots[i], gradients.empty() ? Tensor() : gradients[i]);
}

}  // namespace
}  // namespace api

void backward(const std::vector<Tensor>& tensors, const std::vector<Tensor>& grad_tensors,
              bool retain_graph) {
  const NoGrad no_grad;
  api::BackwardPass pass(tensors, nullptr, {});
  api::seed_all(pass, tensors, grad_tensors);
  pass.run(retain_graph);
}

std::vector<Tensor> grad(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                         const GradOptions& options) {
  const auto expect_used = [&](bool is_used, size_t index) {
    api::expect(is_used || options.allow_unused, "grad: no output depends on input ", index,
                inputs[index].stop_gradient() ? ", which stops gradients" : "",
                "; with allow_unused it gets no gradient");
  };
  const GradMode mode(options.create_graph);
  api::BackwardPass pass(outputs, &inputs, options.no_grad_vars);
  // Before the pass too, which would free the graph.
  for (size_t i = 0; i < inputs.size(); ++i) expect_used(pass.reaches(inputs[i]), i);
  api::seed_all(pass, outputs, options.grad_outputs);
  pass.run(options.retain_graph.value_or(options.create_graph));
  std::vector<Tensor> gradients;
  for (const Tensor& input : inputs) {
    const Tensor gradient = pass.gradient_of(input);
    expect_used(static_cast<bool>(gradient), gradients.size());
    // Each gets elements of its own.
    const bool is_shared = gradient && (gradient.state().use_count() > 2 ||
                                        !api::elements_of(gradient).storage->is_exclusive());
    gradients.push_back(is_shared ? clone(gradient) : gradient);
  }
  return gradients;
}

}  // namespace oarlock
