#include "api/derivative.hpp"

#include <algorithm>

#include "api/backpropagation.hpp"
#include "api/ports.hpp"
#include "exec/compiler.hpp"
#include "ir/lowering.hpp"
#include "ir/verifier.hpp"
#include "plugin/registry.hpp"

namespace oarlock::api {

using namespace ir;

namespace {

using Values = std::vector<Value*>;

// A lowered program, followed by the operations of its gradients.
struct Joint {
  std::unique_ptr<ir::Program> program;
  Values inputs;
  Values outputs;
  Values seeds;      // For each output, or null.
  Values gradients;  // For each input, or null.
  uint64_t forward_end = 0;

  bool is_forward(const Operation& op) const { return op.order < forward_end; }
};

void run_required_source_passes(Builder& builder) {
  std::vector<const PassRecord*> passes = plugin::all_passes();
  std::ranges::stable_sort(passes, {}, [](const PassRecord* pass) { return pass->def.order; });
  for (const PassRecord* pass : passes) {
    if (pass->def.stage == OAR_STAGE_SOURCE && (pass->def.flags & OAR_PASS_REQUIRED) &&
        pass->backend.empty()) {
      builder.environment.run_pass(pass->name, builder);
    }
  }
}

// With `zeros`, each wanted input has a gradient.
Joint join(const ir::Program& source, const DerivativeRequest& request, bool zeros) {
  Joint joint{source.clone()};
  Block& body = *joint.program->body;
  joint.inputs = input_values(*joint.program);
  require(request.wanted.size() == joint.inputs.size() &&
              request.seeded.size() == output_values(*joint.program).size(),
          "the request for gradients does not fit the program's inputs and outputs");
  exec::Compiler compiler("reference", {});
  Builder builder(*joint.program, compiler);
  bind_parameters_and_inputs(builder);
  run_required_source_passes(builder);

  Backpropagation::ActiveValues active;
  for (size_t i = 0; i < joint.inputs.size(); ++i) {
    if (request.wanted[i] && holds_floats(joint.inputs[i])) active.insert(joint.inputs[i]);
  }
  Backpropagation backpropagation(builder, active);
  builder.erase_dead(body);
  backpropagation.expand(body);
  builder.erase_dead(body);

  Operation* last = body.last;
  builder.point = {&body, nullptr};
  builder.location = {};
  joint.outputs = output_values(*joint.program);
  for (size_t i = 0; i < joint.outputs.size(); ++i) {
    Value* output = joint.outputs[i];
    const bool seeded = request.seeded[i] && holds_floats(output);
    joint.seeds.push_back(seeded ? add_input(builder, cat("gradient ", i), output->type) : nullptr);
    backpropagation.accumulate(output, joint.seeds.back());
  }
  backpropagation.sweep(last);
  for (Value* input : joint.inputs) {
    joint.gradients.push_back(zeros && active.contains(input)
                                  ? backpropagation.gradient_or_zeros(input)
                                  : backpropagation.gradient_of(input));
  }
  joint.forward_end = last ? last->order + 1 : 0;
  return joint;
}

// Cuts a joint program in two.
class Splitter {
 public:
  Splitter(const Joint& joint, bool saves_intermediates)
      : joint_(joint), saves_intermediates_(saves_intermediates) {
    for (const Operation* op = joint.program->body->first; op; op = op->next) {
      if (follows_from_shapes(*op)) shape_work_.insert(op);
    }
    note_sources(joint.outputs, BackwardInput::kOutput);
    note_sources(joint.seeds, BackwardInput::kOutputGradient);
    note_sources(joint.inputs, BackwardInput::kInput);
  }

  Derivative split(const ir::Program& source) {
    for (Value* gradient : joint_.gradients) need(gradient);
    for (const Operation* op = joint_.program->body->last; op; op = op->previous) {
      if (!repeated_.contains(op)) continue;
      for (Value* operand : op->operands) need(operand);
      for (Value* capture : captures_of(*op)) need(capture);
    }
    Derivative derivative{saved_.empty() ? source.clone() : forward(), saved_.size()};
    fill_backward(derivative);
    return derivative;
  }

 private:
  // Of shapes and constants alone. It is never saved: a plan must see it to know its shapes.
  bool follows_from_shapes(const Operation& op) const {
    if (!op.record || !op.regions.empty() || !is_repeatable(op)) return false;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (op.operands[i] && !op.record->signature.operand(i).only_shape_is_read &&
          !shape_work_.contains(op.operands[i]->producer)) {
        return false;
      }
    }
    return op.record != builtin().input;
  }

  void note_sources(const Values& values, BackwardInput::Kind kind) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] && !shape_work_.contains(values[i]->producer))
        sources_[values[i]] = {kind, i, false};
    }
  }

  bool must_save(const Value& value) const {
    const Operation& op = *value.producer;
    if (!joint_.is_forward(op) || shape_work_.contains(&op)) return false;
    if (op.record == builtin().input || !is_repeatable(op)) return true;
    return saves_intermediates_ && value.type->is_tensor();
  }

  void need(Value* value) {
    if (!value || !needed_.insert(value).second) return;
    if (!sources_.contains(value) && must_save(*value)) {
      sources_[value] = {BackwardInput::kOutput, joint_.outputs.size() + saved_.size(), false};
      saved_.push_back(value);
    }
    if (sources_.contains(value)) return fed_.push_back(value);
    repeated_.insert(value->producer);
  }

  std::unique_ptr<ir::Program> forward() {
    auto program = std::make_unique<ir::Program>(joint_.program->context);
    ValueMap values;
    for (const Operation* op = joint_.program->body->first; op && joint_.is_forward(*op);
         op = op->next) {
      program->body->insert(program->clone(*op, values), nullptr);
    }
    Builder builder(*program, environment_);
    for (size_t i = 0; i < saved_.size(); ++i)
      add_output(builder, cat("saved value ", i), values.at(saved_[i]));
    return program;
  }

  void fill_backward(Derivative& derivative) {
    derivative.backward = std::make_unique<ir::Program>(joint_.program->context);
    ir::Program& program = *derivative.backward;
    Builder builder(program, environment_);
    ValueMap values;
    for (const Value* value : fed_)
      values[value] = add_input(builder, cat("value ", values.size()), value->type);
    const ValueMap fed = values;
    for (const Operation* op = joint_.program->body->first; op; op = op->next) {
      if (!repeated_.contains(op)) continue;
      program.body->insert(program.clone(*op, values), nullptr);
      for (const Value* result : op->results) {
        if (fed.contains(result)) values[result] = fed.at(result);
      }
    }
    for (size_t i = 0; i < joint_.gradients.size(); ++i) {
      if (!joint_.gradients[i]) continue;
      add_output(builder, cat("gradient ", i), values.at(joint_.gradients[i]));
      derivative.backward_outputs.push_back(i);
    }
    for (const Value* value : fed_) {
      BackwardInput& input = derivative.backward_inputs.emplace_back(sources_.at(value));
      input.only_shape_is_read = std::ranges::all_of(fed.at(value)->uses, [](const Use& use) {
        return use.user->record &&
               use.user->record->signature.operand(use.operand).only_shape_is_read;
      });
    }
  }

  const Joint& joint_;
  bool saves_intermediates_;
  plugin::ParameterEnvironment environment_;
  std::unordered_set<const Operation*> shape_work_;
  std::unordered_map<const Value*, BackwardInput> sources_;
  std::unordered_set<const Value*> needed_;
  std::unordered_set<const Operation*> repeated_;  // What the backward program holds.
  Values fed_;
  Values saved_;
};

}  // namespace

Derivative derive(const ir::Program& program, const DerivativeRequest& request) {
  const Joint joint = join(program, request, /*zeros=*/false);
  return Splitter(joint, request.saves_intermediates).split(program);
}

std::unique_ptr<ir::Program> with_gradients(const ir::Program& program,
                                            const std::vector<bool>& wanted) {
  const std::vector<bool> every_output(output_values(program).size(), true);
  const Joint joint = join(program, {wanted, every_output}, /*zeros=*/true);
  const std::vector<Operation*> inputs = port_operations(*joint.program, builtin().input);
  const std::vector<Operation*> outputs = port_operations(*joint.program, builtin().output);
  const auto gradient_name = [](const Operation& port, const std::vector<Operation*>& others) {
    const std::string stem = cat(name_of_port(port), "@GRAD");
    std::string name = stem;
    for (int order = 2;
         std::ranges::count(others, name, [](Operation* other) { return name_of_port(*other); }) >
         0;
         ++order) {
      name = cat(stem, order);
    }
    return name;
  };
  plugin::ParameterEnvironment environment;
  Builder builder(*joint.program, environment);
  for (size_t i = 0; i < joint.seeds.size(); ++i) {
    if (joint.seeds[i])
      builder.set_attr(*joint.seeds[i]->producer,
                       name_attr(builder, gradient_name(*outputs[i], inputs)));
  }
  for (size_t i = 0; i < joint.gradients.size(); ++i) {
    if (joint.gradients[i])
      add_output(builder, gradient_name(*joint.inputs[i]->producer, outputs), joint.gradients[i]);
  }
  builder.erase_dead(*joint.program->body);
  verify(*joint.program);
  return joint.program->clone();
}

}  // namespace oarlock::api
