// Reverse-mode differentiation of a program, from its operators' records.
#pragma once

#include <memory>
#include <vector>

#include "ir/program.hpp"

namespace oarlock::api {

struct DerivativeRequest {
  std::vector<bool> wanted;  // For each input: whether its gradient is asked for.
  std::vector<bool> seeded;  // For each output: whether a gradient arrives for it.
  // Whether the forward program gives out the intermediate values that the backward one reads.
  // Otherwise they are computed again, so that the backward program is a function of the inputs
  // and outputs that can itself be differentiated. Random values are saved either way.
  bool saves_intermediates = false;
};

// What one input of the backward program is fed with.
struct BackwardInput {
  enum Kind { kInput, kOutput, kOutputGradient };

  Kind kind;
  size_t index;             // Among the forward program's inputs or outputs, saved ones too.
  bool only_shape_is_read;  // Any tensor of that dtype and shape will do.
};

struct Derivative {
  // The program's inputs. Its outputs, and then the `saved_count` saved values.
  std::unique_ptr<ir::Program> forward;
  size_t saved_count = 0;
  // It takes only what it reads.
  std::unique_ptr<ir::Program> backward;
  std::vector<BackwardInput> backward_inputs;
  // For each output of `backward`, the input whose gradient it is. Zero gradients are left out, as
  // are those of inputs that do not hold floats.
  std::vector<size_t> backward_outputs;
};

// Operators of any dialect may appear, and dimensions may be unknown. Parameters count as
// constants. An operation on the way that has neither a rule nor a lowering is an error.
Derivative derive(const ir::Program& program, const DerivativeRequest& request);

// Both directions in one program, as `oarlock::differentiate` describes it.
std::unique_ptr<ir::Program> with_gradients(const ir::Program& program,
                                            const std::vector<bool>& wanted);

}  // namespace oarlock::api
