// Between stored parameters and variables, through the ParameterConvertInterface of their dialect.
#pragma once

#include "ir/builder.hpp"

namespace oarlock::plugin {

ir::Variable to_variable(const ir::Parameter& parameter);
// Stores `value` in the way that the parameter of this name is stored now.
void store_parameter(ir::Program& program, std::string_view name, const ir::Variable& value);

class ParameterEnvironment : public ir::Environment {
 public:
  ir::Variable load_parameter(const ir::Parameter& parameter) override {
    return to_variable(parameter);
  }
};

}  // namespace oarlock::plugin
