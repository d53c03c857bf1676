#include "api/eager/function_node.hpp"

#include "api/eager/node.hpp"

namespace oarlock::api {
namespace {

class FunctionNode final : public Node {
 public:
  FunctionNode(std::shared_ptr<Function> function, const Function::Backward& backward)
      : function_(std::move(function)), backward_(backward) {}

  std::string_view name() const override { return function_->options().node_name; }
  bool is_literal(size_t edge) const override {
    const std::vector<bool>& literals = function_->options().is_literal;
    return !literals.empty() && literals[edge];
  }

  void save(const Inputs& inputs, const TensorList& outputs) {
    const auto keep = [&](BackwardInput::Kind kind, size_t index) {
      const Tensor& tensor = kind == BackwardInput::kInput ? *inputs[index] : outputs[index];
      const Elements& elements = tensor.state()->elements;
      saved_.push_back({elements, elements.storage->version.load(std::memory_order_relaxed)});
    };
    for (const BackwardInput& input : backward_.inputs) {
      if (input.kind != BackwardInput::kOutputGradient) keep(input.kind, input.index);
    }
    // For create_graph, which needs the intermediate values computed again from these.
    if (!backward_.forward) return;
    for (size_t i = 0; i < inputs.size(); ++i) keep(BackwardInput::kInput, i);
    for (size_t i = 0; i < function_->output_count(); ++i) keep(BackwardInput::kOutput, i);
  }

  TensorList apply(TensorList gradients, bool keep) override {
    const Saved saved = take_saved(keep);
    const bool recomputes = is_grad_enabled() && backward_.forward;
    const Function::Backward& backward =
        recomputes ? function_->backward_for(backward_.wanted, false) : backward_;
    if (!backward.error.empty())
      throw Error(ErrorCode::kUnsupported, cat(name(), ": ", backward.error));
    if (recomputes && backward.forward)
      throw Error(ErrorCode::kUnsupported, cat(name(), ": random values bar create_graph"));

    TensorList arguments;
    size_t position = 0;
    for (const BackwardInput& input : backward.inputs) {
      if (input.kind == BackwardInput::kOutputGradient) {
        const Tensor& gradient = gradients[input.index];
        arguments.push_back(gradient ? gradient : results[input.index].zeros());
        continue;
      }
      const size_t from_end =
          results.size() + (input.kind == BackwardInput::kInput ? next.size() : 0);
      const size_t index = recomputes ? saved.size() - from_end + input.index : position++;
      arguments.push_back(restore(saved[index], input));
    }
    TensorList onward(next.size());
    if (backward.backward) {
      Inputs inputs;
      for (const Tensor& argument : arguments) inputs.push_back(&argument);
      TensorList found = backward.backward->call(inputs);
      for (size_t i = 0; i < found.size(); ++i) onward[backward.outputs[i]] = std::move(found[i]);
    }
    // As Paddle does for `floor`, whose gradient the backward program leaves out.
    for (size_t i = 0; i < next.size(); ++i) {
      if (backward.wanted[i] && !onward[i])
        onward[i] = next[i].node->results[next[i].result].zeros();
    }
    return onward;
  }

 private:
  // Not the tensor itself: an output would keep its own node alive.
  struct SavedTensor {
    Elements elements;
    uint32_t version;
  };
  using Saved = boost::container::small_vector<SavedTensor, 2>;

  Saved take_saved(bool keep) {
    const std::lock_guard lock(mutex_);
    if (is_freed_) refuse_second_pass();
    is_freed_ = !keep;
    return keep ? saved_ : std::exchange(saved_, {});
  }

  Tensor restore(const SavedTensor& saved, const BackwardInput& input) {
    Tensor tensor = make_tensor(saved.elements);
    if (input.only_shape_is_read) return tensor;
    const bool is_input = input.kind == BackwardInput::kInput;
    expect<GradientError>(saved.elements.storage->version == saved.version, name(), ": its ",
                          is_input ? "input " : "result ", input.index, ", ", tensor,
                          ", has been changed in place since the forward pass");
    if (!is_grad_enabled()) return tensor;
    Tensor::State& state = *tensor.state();
    state.edge = is_input ? next[input.index] : Edge{shared_from_this(), input.index};
    state.stop_gradient = !state.edge.node;
    return tensor;
  }

  const std::shared_ptr<Function> function_;
  const Function::Backward& backward_;
  Saved saved_;
  bool is_freed_ = false;
};

}  // namespace

void record_call(std::shared_ptr<Function> function, const Function::Backward& backward,
                 const Inputs& inputs, const TensorList& results) {
  const size_t output_count = function->output_count();
  const auto node = std::make_shared<FunctionNode>(std::move(function), backward);
  for (const Tensor* input : inputs) node->add_input(*input);
  node->save(inputs, results);
  for (size_t i = 0; i < output_count; ++i) {
    node->add_result(results[i]);
    results[i].state()->stop_gradient = false;
  }
}

}  // namespace oarlock::api
