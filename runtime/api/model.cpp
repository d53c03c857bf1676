#include "oarlock/model.hpp"

#include <algorithm>
#include <map>

#include "api/bridge.hpp"
#include "api/eager/function.hpp"
#include "api/fork_delay.hpp"
#include "api/ports.hpp"
#include "ir/lowering.hpp"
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

}  // namespace

struct Model::State {
  Program source;
  size_t input_count;
  std::vector<std::string> names;  // A tensor can be renamed.
  std::vector<Tensor> parameters;
  std::shared_ptr<api::Function> function;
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
    state_ = std::make_shared<State>(std::move(state));
  });
}

std::vector<Tensor> Model::operator()(const std::vector<Tensor>& inputs) const {
  api::expect(inputs.size() == state_->input_count, "got ", inputs.size(),
              " inputs, but the model has ", state_->input_count);
  std::vector<Tensor> all = inputs;
  all.insert(all.end(), state_->parameters.begin(), state_->parameters.end());
  return (*state_->function)(all);
}

const std::vector<Tensor>& Model::parameters() const { return state_->parameters; }

Program Model::program() const {
  Program program = api::wrap(api::copy_of(state_->source));
  for (size_t i = 0; i < state_->names.size(); ++i)
    program.set_parameter(state_->names[i], state_->parameters[i].detach().to("cpu"));
  return program;
}

}  // namespace oarlock
