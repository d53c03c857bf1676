// Finding and adding the inputs and outputs of a program.
#pragma once

#include <string>
#include <vector>

#include "ir/builder.hpp"

namespace oarlock::api {

// `kind` is builtin.input or builtin.output.
std::vector<ir::Operation*> port_operations(const ir::Program& program, const ir::OpRecord* kind);
std::vector<ir::Value*> input_values(const ir::Program& program);
std::vector<ir::Value*> output_values(const ir::Program& program);
inline std::string_view name_of_port(const ir::Operation& port) {
  return port.attr("name")->string();
}

oar_named_attr name_attr(ir::Builder& builder, std::string_view name);
ir::Value* add_input(ir::Builder& builder, std::string_view name, const ir::Type* type);
void add_output(ir::Builder& builder, std::string_view name, ir::Value* value);

// Makes inputs of these parameters, in this order and after the program's own inputs.
void turn_parameters_into_inputs(ir::Program& program, const std::vector<std::string>& names);

}  // namespace oarlock::api
