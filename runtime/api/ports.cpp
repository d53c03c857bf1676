#include "api/ports.hpp"

#include <unordered_map>

#include "plugin/parameters.hpp"

namespace oarlock::api {

using namespace ir;

std::vector<Operation*> port_operations(const ir::Program& program, const OpRecord* kind) {
  std::vector<Operation*> ports;
  for (Operation* op = program.body->first; op; op = op->next) {
    if (op->record == kind) ports.push_back(op);
  }
  return ports;
}

std::vector<Value*> input_values(const ir::Program& program) {
  std::vector<Value*> values;
  for (const Operation* op : port_operations(program, builtin().input))
    values.push_back(op->results[0]);
  return values;
}

std::vector<Value*> output_values(const ir::Program& program) {
  std::vector<Value*> values;
  for (const Operation* op : port_operations(program, builtin().output))
    values.push_back(op->operands[0]);
  return values;
}

oar_named_attr name_attr(Builder& builder, std::string_view name) {
  return {to_abi(std::string_view("name")), builder.program.context->string(name)};
}

Value* add_input(Builder& builder, std::string_view name, const Type* type) {
  return builder.create({builtin().input->name, {}, {name_attr(builder, name)}, {{type}}})
      ->results[0];
}

void add_output(Builder& builder, std::string_view name, Value* value) {
  builder.create({builtin().output->name, {value}, {name_attr(builder, name)}});
}

void turn_parameters_into_inputs(ir::Program& program, const std::vector<std::string>& names) {
  plugin::ParameterEnvironment environment;
  Builder builder(program, environment);
  // All inputs come first, so that the new ones both follow them and precede every use.
  Operation* first_other = program.body->first;
  while (first_other && first_other->record == builtin().input) first_other = first_other->next;
  builder.point = {program.body, first_other};
  for (Operation* input : port_operations(program, builtin().input)) builder.move(*input);

  std::unordered_map<std::string_view, Value*> inputs;
  for (const std::string& name : names) {
    const Type& type = *program.parameter(name)->type;
    inputs[name] = add_input(builder, name, program.context->tensor_type(type.dtype(), type.dims));
  }
  program.body->walk([&](Operation& op) {
    if (op.record != builtin().get_parameter && op.record != builtin().set_parameter) return;
    const auto input = inputs.find(name_of_port(op));
    if (input == inputs.end()) return;
    if (op.record == builtin().set_parameter)
      unsupported("the program itself writes the parameter '", input->first, "'");
    builder.replace(op, {&input->second, 1});
  });
}

}  // namespace oarlock::api
