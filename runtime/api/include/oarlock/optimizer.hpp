// Updating parameters from their gradients, with the arguments and results of paddle.optimizer.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "oarlock/tensor.hpp"

namespace oarlock::optimizer {

// What an optimiser remembers of one parameter. Its tensors are float32, or float64 for such a
// parameter, and steps replace them rather than change them.
struct ParameterState {
  int64_t steps = 0;
  // From the first step on. AdamW has the first and second, and with `amsgrad` the largest second.
  std::vector<Tensor> moments;
  Tensor master;  // The copy of a 16-bit parameter, under `multi_precision`.
};

// One thread at a time may use it.
class OARLOCK_API Optimizer {
 public:
  class State;

  Optimizer(Optimizer&&) noexcept;
  Optimizer& operator=(Optimizer&&) noexcept;
  virtual ~Optimizer();

  // Updates in place each parameter that needs a gradient and has one.
  void step();
  // With these gradients in place of the parameters' own, as after clipping. No tensor skips one.
  void step(const std::vector<Tensor>& gradients);
  void clear_grad(bool set_to_zero = true);

  double get_lr() const;
  void set_lr(double learning_rate);

  // In the order of the parameters. With their values, this is all that resuming needs.
  std::vector<ParameterState> parameter_states() const;
  // Sets all or none. A master that this optimiser would not keep is dropped.
  void set_parameter_states(std::vector<ParameterState> states);

 protected:
  explicit Optimizer(std::unique_ptr<State> state);

 private:
  std::unique_ptr<State> state_;
};

struct SGDOptions {
  double learning_rate = 0.001;
  double weight_decay = 0;       // This share of a parameter is added to its gradient.
  bool multi_precision = false;  // A 16-bit parameter is updated in a float32 copy of its own.
};

class OARLOCK_API SGD : public Optimizer {
 public:
  explicit SGD(const std::vector<Tensor>& parameters, const SGDOptions& options = {});
};

struct AdamWOptions {
  double learning_rate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;  // A step shrinks a parameter by this times the learning rate.
  // Each is asked once for each parameter: for its factor of the learning rate, and by its name
  // whether it decays.
  std::function<double(const Tensor&)> lr_ratio;
  std::function<bool(const std::string&)> apply_decay_param_fun;
  bool multi_precision = false;
  bool amsgrad = false;
};

class OARLOCK_API AdamW : public Optimizer {
 public:
  explicit AdamW(const std::vector<Tensor>& parameters, const AdamWOptions& options = {});
};

}  // namespace oarlock::optimizer
