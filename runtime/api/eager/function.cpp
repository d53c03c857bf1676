#include "api/eager/function.hpp"

#include <algorithm>

#include "api/bridge.hpp"
#include "api/compiled_model.hpp"
#include "api/eager/devices.hpp"
#include "api/eager/executable.hpp"
#include "api/eager/function_node.hpp"
#include "api/fork_delay.hpp"
#include "oarlock/eager.hpp"

namespace oarlock::api {
namespace {

// Paddle's names for the nodes of higher orders.
std::string name_of_derivative(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find("GradNode"));
  constexpr std::string_view kDouble = "Double";
  if (stem.ends_with("Triple")) return std::string(name);
  if (stem.ends_with(kDouble))
    return cat(stem.substr(0, stem.size() - kDouble.size()), "TripleGradNode");
  return cat(stem, "DoubleGradNode");
}

// Holds the dense copies that some inputs need.
class ContiguousInputs {
 public:
  explicit ContiguousInputs(const Inputs& given) : inputs(given) {
    for (const Tensor*& input : inputs) {
      if (is_contiguous(elements_of(*input))) continue;
      copies_.reserve(given.size());
      input = &copies_.emplace_back(input->contiguous());
    }
  }

  Inputs inputs;

 private:
  std::vector<Tensor> copies_;
};

}  // namespace

Function::Function(std::unique_ptr<ir::Program> program, FunctionOptions options)
    : program_(std::move(program)),
      options_(std::move(options)),
      inputs_(ports_of(*program_, ir::builtin().input)),
      outputs_(ports_of(*program_, ir::builtin().output)) {}

Function::~Function() = default;

std::vector<Tensor> Function::operator()(std::span<const Tensor> tensors) {
  expect(tensors.size() == inputs_.size(), "got ", tensors.size(), " inputs, but the program has ",
         inputs_.size());
  Inputs inputs;
  for (const Tensor& tensor : tensors) {
    elements_of(tensor);
    translate_errors([&] { check_input(inputs_[inputs.size()], tensor); });
    inputs.push_back(&tensor);
  }
  const TensorList results = call(inputs);
  return {results.begin(), results.end()};
}

TensorList Function::call(const Inputs& inputs, const Tensor* known_result) {
  const Backward* backward = backward_for(inputs);
  Function& forward = backward && backward->forward ? *backward->forward : *this;
  TensorList results =
      known_result && &forward == this ? TensorList{*known_result} : forward.run(inputs);
  if (!backward) return results;
  record_call(shared_from_this(), *backward, inputs, results);
  results.resize(outputs_.size());
  return results;
}

bool Function::can_call(const Inputs& inputs) {
  const Device device = common_device(inputs);
  const Backward* backward = backward_for(inputs);
  try {
    executable_for(device);
    if (backward && backward->backward) backward->backward->executable_for(device);
  } catch (const sdk::Error&) {
    return false;
  }
  return !backward || backward->error.empty();
}

TensorList Function::run(const Inputs& inputs) {
  return translate_errors([&] {
    return executable_for(common_device(inputs))
        .run(ContiguousInputs(inputs).inputs, options_.results_may_share);
  });
}

Executable& Function::executable_for(Device device) {
  const int threads = get_num_threads();
  const auto serves = [&](const Executable& known) { return known.serves(device, threads); };
  if (Executable* known = executables_.find(serves)) return *known;
  const ForkDelay delay;
  return executables_.add(std::make_unique<Executable>(program_->clone(), device, threads));
}

const Function::Backward* Function::backward_for(const Inputs& inputs) {
  const auto needs = [](const Tensor* input) { return needs_gradient(*input); };
  if (std::ranges::none_of(inputs, needs) || options_.node_name.empty() || !is_grad_enabled())
    return nullptr;
  Wanted wanted;
  for (const Tensor* input : inputs) wanted.push_back(needs(input) && is_float(input->dtype()));
  return &backward_for(wanted, options_.saves_intermediates);
}

const Function::Backward& Function::backward_for(const Wanted& wanted, bool saves_intermediates) {
  const Backward* known = backwards_.find([&](const Backward& backward) {
    return backward.wanted == wanted && backward.saves_intermediates == saves_intermediates;
  });
  return known ? *known : backwards_.add(differentiate(wanted, saves_intermediates));
}

std::unique_ptr<Function::Backward> Function::differentiate(const Wanted& wanted,
                                                            bool saves_intermediates) const {
  auto found = std::make_unique<Backward>(wanted, saves_intermediates);
  DerivativeRequest request{{wanted.begin(), wanted.end()}, {}, saves_intermediates};
  for (const TensorInfo& output : outputs_) request.seeded.push_back(is_float(output.dtype));
  Derivative derivative;
  try {
    const ForkDelay delay;
    derivative = derive(*program_, request);
  } catch (sdk::Error& error) {
    // These may pass, so they are not kept as the program's own fault.
    if (error.code() == OAR_ERROR_MEMORY || error.code() == OAR_ERROR_CANCELLED)
      throw_error(error.release());
    found->error = error.what();
    return found;
  }
  if (derivative.saved_count > 0)
    found->forward = std::make_shared<Function>(std::move(derivative.forward), FunctionOptions());
  if (derivative.backward_outputs.empty()) return found;
  found->backward = std::make_shared<Function>(
      std::move(derivative.backward),
      FunctionOptions{.node_name = name_of_derivative(options_.node_name),
                      .results_may_share = true});
  found->inputs = std::move(derivative.backward_inputs);
  found->outputs = std::move(derivative.backward_outputs);
  return found;
}

}  // namespace oarlock::api
