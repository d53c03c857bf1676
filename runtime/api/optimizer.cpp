#include "oarlock/optimizer.hpp"

#include <cmath>
#include <map>
#include <set>

#include "api/bridge.hpp"
#include "api/eager/function.hpp"
#include "oarlock/eager.hpp"
#include "oarlock/tensor_operators.hpp"

namespace oarlock::optimizer {
namespace {

using Tensors = std::vector<Tensor>;

DType wide_dtype(const Tensor& parameter) {
  return parameter.dtype() == DType::kF64 ? DType::kF64 : DType::kF32;
}

void check_amount(const char* name, double value) {
  api::expect(value >= 0 && std::isfinite(value), name, " must be finite and not negative, but is ",
              value);
}

// What sets one optimiser apart.
struct Method {
  size_t moment_count;
  // For the parameter with this index, in its step with this number, counted from 1.
  std::function<std::vector<double>(size_t index, int64_t step, double learning_rate)> numbers;
  // Gives the next state, which is the parameter and then its moments. It is traced once for each
  // shape, so that a step is one fused call.
  std::function<Tensors(const Tensors& state, const Tensor& gradient, const Tensors& numbers)>
      update;
};

Method sgd(const SGDOptions& options) {
  const double decay = options.weight_decay;
  check_amount("weight_decay", decay);
  return {0, [](size_t, int64_t, double rate) { return std::vector{rate}; },
          [decay](const Tensors& state, const Tensor& gradient, const Tensors& numbers) -> Tensors {
            return {state[0] - numbers[0] * (decay == 0 ? gradient : gradient + state[0] * decay)};
          }};
}

Method adamw(const Tensors& parameters, const AdamWOptions& options) {
  const double beta1 = options.beta1, beta2 = options.beta2, epsilon = options.epsilon;
  for (const double beta : {beta1, beta2})
    api::expect(beta >= 0 && beta < 1, "beta1 and beta2 must lie in [0, 1), but one is ", beta);
  check_amount("epsilon", epsilon);
  check_amount("weight_decay", options.weight_decay);
  std::vector<double> ratios, decays;
  for (const Tensor& parameter : parameters) {
    ratios.push_back(options.lr_ratio ? options.lr_ratio(parameter) : 1);
    const bool decays_it =
        !options.apply_decay_param_fun || options.apply_decay_param_fun(parameter.name());
    decays.push_back(decays_it ? options.weight_decay : 0);
  }
  const auto numbers = [=](size_t index, int64_t step, double rate) {
    rate *= ratios[index];
    const double correction = std::sqrt(1 - std::pow(beta2, step));
    return std::vector{1 - rate * decays[index], rate * correction / (1 - std::pow(beta1, step)),
                       epsilon * correction};
  };
  const auto update = [=](const Tensors& state, const Tensor& gradient, const Tensors& given) {
    const Tensor &kept = given[0], &rate = given[1], &floor = given[2];
    Tensors next{{},
                 state[1] * beta1 + gradient * (1 - beta1),
                 state[2] * beta2 + gradient * gradient * (1 - beta2)};
    if (state.size() > next.size()) next.push_back(maximum(state[3], next[2]));
    next[0] = state[0] * kept - rate * (next[1] / (sqrt(next.back()) + floor));
    return next;
  };
  return {options.amsgrad ? size_t{3} : size_t{2}, numbers, update};
}

Tensor scalar_like(double value, const Tensor& model) {
  const Tensor scalar = model.dtype() == DType::kF64
                            ? to_tensor(std::vector{value}, {})
                            : to_tensor(std::vector{static_cast<float>(value)}, {});
  return model.device().is_host() ? scalar : scalar.to(model.device().name());
}

Tensor as(const Tensor& x, DType dtype) { return x.dtype() == dtype ? x : cast(x, dtype); }

}  // namespace

class Optimizer::State {
 public:
  State(const Tensors& given, Method method, bool multi_precision)
      : parameters(given),
        slots(given.size()),
        method_(std::move(method)),
        multi_precision_(multi_precision) {
    std::set<const Tensor::State*> seen;
    for (const Tensor& parameter : parameters) {
      api::expect(is_float(parameter.dtype()) && parameter.is_leaf(), "parameter ", seen.size(),
                  " must be a leaf that holds floats");
      api::expect(seen.insert(parameter.state().get()).second, "parameter ", seen.size(),
                  " was given before");
    }
  }

  void update(size_t index, const Tensor& gradient) {
    const Tensor& parameter = parameters[index];
    const DType wide = wide_dtype(parameter);
    ParameterState& slot = slots[index];
    if (slot.steps == 0) slot.moments.assign(method_.moment_count, zeros_like(parameter, wide));

    Tensors inputs{slot.master ? slot.master : as(parameter, wide)};
    inputs.insert(inputs.end(), slot.moments.begin(), slot.moments.end());
    inputs.push_back(as(gradient, wide));
    for (const double number : method_.numbers(index, slot.steps + 1, learning_rate))
      inputs.push_back(scalar_like(number, inputs[0]));
    const Tensors next = function_for(inputs)(inputs);

    parameter.set_value(as(next[0], parameter.dtype()));
    if (multi_precision_ && wide != parameter.dtype()) slot.master = next[0];
    slot.moments.assign(next.begin() + 1, next.end());
    ++slot.steps;
  }

  // Checks a state that was stored, and brings it to the parameter's device.
  void adapt(size_t index, ParameterState& slot) const {
    const Tensor& parameter = parameters[index];
    const DType wide = wide_dtype(parameter);
    const size_t count = slot.steps == 0 ? 0 : method_.moment_count;
    api::expect(slot.steps >= 0 && slot.steps < INT64_MAX / 2 && slot.moments.size() == count,
                "parameter ", index, " cannot have ", slot.moments.size(), " moments after ",
                slot.steps, " steps");
    const auto adapt_one = [&](Tensor& stored) {
      api::expect(stored && is_float(stored.dtype()) && stored.shape() == parameter.shape(),
                  "parameter ", index, " is ", parameter, ", but its state holds ", stored);
      stored = as(stored.detach(), wide).to(parameter.device().name());
    };
    for (Tensor& moment : slot.moments) adapt_one(moment);
    if (!multi_precision_ || wide == parameter.dtype()) slot.master = {};
    if (slot.master) adapt_one(slot.master);
  }

  const Tensors parameters;
  std::vector<ParameterState> slots;
  double learning_rate = 0;

 private:
  api::Function& function_for(const Tensors& inputs) {
    std::shared_ptr<api::Function>& function = functions_[{inputs[0].dtype(), inputs[0].shape()}];
    if (function) return *function;
    std::vector<TensorInfo> types;
    for (const Tensor& input : inputs)
      types.push_back({cat("input_", types.size()), input.dtype(), input.shape()});
    const auto formula = [&](const Tensors& traced) {
      const auto gradient = traced.begin() + static_cast<ptrdiff_t>(1 + method_.moment_count);
      return method_.update({traced.begin(), gradient}, *gradient, {gradient + 1, traced.end()});
    };
    function = std::make_shared<api::Function>(api::copy_of(to_program(formula, types)),
                                               api::FunctionOptions{});
    return *function;
  }

  Method method_;
  bool multi_precision_;
  std::map<std::pair<DType, Shape>, std::shared_ptr<api::Function>> functions_;
};

Optimizer::Optimizer(std::unique_ptr<State> state) : state_(std::move(state)) {}
Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

void Optimizer::step() {
  Tensors gradients;
  for (const Tensor& parameter : state_->parameters)
    gradients.push_back(parameter.stop_gradient() ? Tensor() : parameter.grad());
  step(gradients);
}

void Optimizer::step(const Tensors& gradients) {
  const Tensors& parameters = state_->parameters;
  api::expect(gradients.size() == parameters.size(), "got ", gradients.size(), " gradients for ",
              parameters.size(), " parameters");
  for (size_t i = 0; i < gradients.size(); ++i) {
    api::expect(!gradients[i] || gradients[i].shape() == parameters[i].shape(), "parameter ", i,
                " is ", parameters[i], ", but its gradient is ", gradients[i]);
  }
  const NoGrad unrecorded;
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (gradients[i]) state_->update(i, gradients[i]);
  }
}

void Optimizer::clear_grad(bool set_to_zero) {
  for (const Tensor& parameter : state_->parameters) parameter.clear_grad(set_to_zero);
}

double Optimizer::get_lr() const { return state_->learning_rate; }

void Optimizer::set_lr(double learning_rate) {
  check_amount("learning_rate", learning_rate);
  state_->learning_rate = learning_rate;
}

std::vector<ParameterState> Optimizer::parameter_states() const { return state_->slots; }

void Optimizer::set_parameter_states(std::vector<ParameterState> states) {
  api::expect(states.size() == state_->parameters.size(), "got ", states.size(), " states for ",
              state_->parameters.size(), " parameters");
  for (size_t i = 0; i < states.size(); ++i) state_->adapt(i, states[i]);
  state_->slots = std::move(states);
}

SGD::SGD(const Tensors& parameters, const SGDOptions& options)
    : Optimizer(std::make_unique<State>(parameters, sgd(options), options.multi_precision)) {
  set_lr(options.learning_rate);
}

AdamW::AdamW(const Tensors& parameters, const AdamWOptions& options)
    : Optimizer(std::make_unique<State>(parameters, adamw(parameters, options),
                                        options.multi_precision)) {
  set_lr(options.learning_rate);
}

}  // namespace oarlock::optimizer
