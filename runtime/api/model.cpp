#include "oarlock/model.hpp"

#include <algorithm>
#include <map>

#include "api/bridge.hpp"
#include "api/eager/function.hpp"
#include "api/fork_delay.hpp"
#include "api/ports.hpp"
#include "api/squeezed_output.hpp"
#include "ir/lowering.hpp"
#include "oarlock/functions.hpp"
#include "oarlock/session.hpp"
#include "oarlock/training.h"
#include "plugin/host.hpp"
#include "plugin/parameters.hpp"
#include "plugin/registry.hpp"

namespace oarlock {
namespace {

bool is_fixed(const ir::Use& use) {
  const ir::Operation& user = *use.user;
  if (user.record && user.record->signature.operand(use.operand).contents_give_shape) return true;
  const void* table = plugin::find_interface(ir::dialect_of(user.name()), OAR_TRAINING_INTERFACE,
                                             OAR_TRAINING_MAJOR);
  if (!table) return false;
  const oar_training training = plugin::at_host_size(static_cast<const oar_training*>(table));
  return training.is_fixed && training.is_fixed(training.data, &user, use.operand) != 0;
}

// The float parameters that are used, and only as weights.
std::vector<std::string> weights_of(const ir::Program& program) {
  std::map<std::string_view, bool> is_weight;
  program.body->walk([&](const ir::Operation& op) {
    if (op.record == ir::builtin().set_parameter) is_weight[api::name_of_port(op)] = false;
    if (op.record != ir::builtin().get_parameter || op.results[0]->uses.empty()) return;
    bool& so_far = is_weight.try_emplace(api::name_of_port(op), true).first->second;
    so_far = so_far && std::ranges::none_of(op.results[0]->uses, is_fixed);
  });
  std::vector<std::string> names;
  for (const ir::Parameter& parameter : program.parameters()) {
    if (is_weight[parameter.name] && is_float(parameter.type->dtype()))
      names.emplace_back(parameter.name);
  }
  return names;
}

// An output whose rank follows each run: see builtin.output.
struct Squeezing {
  size_t output;
  size_t rank;
  std::vector<int64_t> axes;
};

// Only lowering shows which outputs these are.
std::vector<Squeezing> squeezings_of(const Program& program) {
  const auto lowered = api::copy_of(run_passes(program, {"lower"}, {.device = "reference"}));
  const auto outputs = api::port_operations(*lowered, ir::builtin().output);
  std::vector<Squeezing> found;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i]->attr("squeeze")) continue;
    const auto axes = outputs[i]->attr("squeeze")->items<int64_t>();
    found.push_back({i, outputs[i]->operands[0]->type->dims.size(), {axes.begin(), axes.end()}});
  }
  return found;
}

Tensor squeezed(const Tensor& output, const Squeezing& squeezing) {
  // A gradient's forward program may have dropped the axes already.
  if (output.shape().size() != squeezing.rank) return output;
  return reshape(output, api::without_unit_axes(output.shape(), squeezing.axes));
}

}  // namespace

struct Model::State {
  Program source;
  size_t input_count;
  std::vector<std::string> names;  // A tensor can be renamed.
  std::vector<Tensor> parameters;
  std::shared_ptr<api::Function> function;
  std::vector<Squeezing> squeezings;
};

Model::Model(const Program& program, std::string_view device) {
  api::translate_errors([&] {
    const api::ForkDelay delay;
    State state{api::wrap(api::copy_of(program)), program.inputs().size()};
    std::unique_ptr<ir::Program> callable = api::copy_of(state.source);
    state.names = weights_of(*callable);
    for (const std::string& name : state.names) {
      const Tensor& weight = state.parameters.emplace_back(state.source.parameter(name).to(device));
      weight.set_name(name);
      weight.set_stop_gradient(false);
    }
    api::turn_parameters_into_inputs(*callable, state.names);
    // So that the inputs admit what a session's would.
    plugin::ParameterEnvironment environment;
    ir::Builder builder(*callable, environment);
    ir::bind_parameters_and_inputs(builder);
    state.function = std::make_shared<api::Function>(
        std::move(callable),
        api::FunctionOptions{.node_name = "ModelGradNode", .saves_intermediates = true});
    state.squeezings = squeezings_of(state.source);
    state_ = std::make_shared<State>(std::move(state));
  });
}

std::vector<Tensor> Model::operator()(const std::vector<Tensor>& inputs) const {
  api::expect(inputs.size() == state_->input_count, "got ", inputs.size(),
              " inputs, but the model has ", state_->input_count);
  std::vector<Tensor> all = inputs;
  all.insert(all.end(), state_->parameters.begin(), state_->parameters.end());
  std::vector<Tensor> outputs = (*state_->function)(all);
  for (const Squeezing& squeezing : state_->squeezings)
    outputs[squeezing.output] = squeezed(outputs[squeezing.output], squeezing);
  return outputs;
}

const std::vector<Tensor>& Model::parameters() const { return state_->parameters; }

Program Model::program() const {
  Program program = api::wrap(api::copy_of(state_->source));
  for (size_t i = 0; i < state_->names.size(); ++i)
    program.set_parameter(state_->names[i], state_->parameters[i].detach().to("cpu"));
  return program;
}

}  // namespace oarlock
