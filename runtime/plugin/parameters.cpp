#include "plugin/parameters.hpp"

#include "ir/variable.hpp"
#include "plugin/host.hpp"
#include "plugin/registry.hpp"

namespace oarlock::plugin {
namespace {

using namespace ir;

oar_parameter_convert converter_of(const Type& type) {
  require(type.info.kind == OAR_TYPE_DIALECT, "a parameter cannot be of type ", type.text);
  const std::string_view dialect = dialect_of(type.name);
  const void* table =
      find_interface(dialect, OAR_PARAMETER_CONVERT_INTERFACE, OAR_PARAMETER_CONVERT_MAJOR);
  if (!table) {
    unsupported("no loaded plugin gives the dialect '", dialect, "' a ",
                OAR_PARAMETER_CONVERT_INTERFACE, note_on_skipped_plugins());
  }
  return at_host_size(static_cast<const oar_parameter_convert*>(table));
}

}  // namespace

Variable to_variable(const Parameter& parameter) {
  require(parameter.bytes.abi(), "it is declared, but has no value");
  const Type& type = *parameter.type;
  if (type.info.kind == OAR_TYPE_TENSOR) {
    const size_t stored = parameter.bytes.tensor().bytes();
    require(stored == byte_size(type.dtype(), type.dims), stored,
            " bytes are not a tensor of type ", type.text);
    return new_view(parameter.bytes, type.dtype(), type.dims, 0);
  }
  const oar_parameter_convert converter = converter_of(type);
  require(converter.to_variable, "its dialect cannot load parameters");
  oar_variable* variable = nullptr;
  check(converter.to_variable(converter.data, {&type, parameter.bytes.abi()}, &variable));
  require(variable, "its dialect gave no variable for it");
  return Variable::adopt(variable);
}

void store_parameter(Program& program, std::string_view name, const Variable& value) {
  const Type& type = *program.parameter(name)->type;
  const sdk::Tensor tensor = value.tensor();
  require(type.admits(tensor.dtype(), tensor.dims()), "it is of type ", type.text, ", not ",
          tensor);
  if (type.info.kind == OAR_TYPE_TENSOR) {
    program.set_parameter(name, program.context->tensor_type(tensor.dtype(), tensor.dims()),
                          value.view(DType::kU8, {static_cast<int64_t>(tensor.bytes())}));
    return;
  }
  const oar_parameter_convert converter = converter_of(type);
  require(converter.to_parameter, "its dialect cannot store parameters");
  oar_parameter stored{};
  check(converter.to_parameter(converter.data, program.context.get(), value.abi(), &stored));
  program.set_parameter(name, stored.type, Variable::adopt(stored.bytes));
}

}  // namespace oarlock::plugin
