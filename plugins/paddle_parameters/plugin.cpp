// Converts between a stored `!paddle.dense_tensor` parameter, laid out as paddle/weights.h says,
// and a tensor variable whose annotation is its LoD: a list with one i64 tensor of offsets for each
// level.
#include "oarlock/sdk/plugin.hpp"

#include <cstring>
#include <string>

#include "oarlock/paddle/types.hpp"

namespace oarlock::paddle_parameters {
namespace {

using namespace sdk;

Variable parse_lod(std::string_view bytes, int64_t level_count) {
  std::vector<Variable> levels;
  for (int64_t level = 0; level < level_count; ++level) {
    uint64_t size = 0;
    require(bytes.size() >= sizeof size, "the parameter's LoD is cut short");
    std::memcpy(&size, bytes.data(), sizeof size);
    bytes.remove_prefix(sizeof size);
    require(size <= bytes.size() && size % sizeof size == 0, "the parameter's LoD is cut short");
    const auto count = static_cast<int64_t>(size / sizeof size);
    levels.push_back(Variable::copy_of(DType::kI64, {count}, bytes.data()));
    bytes.remove_prefix(size);
  }
  require(bytes.empty(), "the parameter has ", bytes.size(), " bytes more than its type needs");
  return levels.empty() ? Variable() : Variable::list(levels);
}

std::string format_lod(std::span<const Variable> levels) {
  std::string bytes;
  for (const Variable& level : levels) {
    require(level.is_tensor() && level.tensor().dtype() == DType::kI64, "LoD offsets must be i64");
    const uint64_t size = level.tensor().bytes();
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size);
    bytes.append(level.tensor().data<char>(), size);
  }
  return bytes;
}

Variable to_variable(Type type, const Variable& stored) {
  require(type.name() == paddle::kDenseTensor && type.is_tensor(), type, " cannot be a parameter");
  require(stored.abi(), "the parameter has no stored value");
  const std::string_view bytes(stored.tensor().data<char>(), stored.tensor().bytes());
  const int64_t count = element_count(type.dims());
  require(count >= 0, "a parameter's dimensions must be known, unlike those of ", type);
  require(static_cast<size_t>(count) <= bytes.size() / size_of(type.dtype()), "the parameter has ",
          bytes.size(), " bytes, too few for ", type);
  Variable variable = stored.view(type.dtype(), type.dims());
  const Variable lod =
      parse_lod(bytes.substr(count * size_of(type.dtype())), paddle::lod_levels_of(type));
  if (lod) variable.set_annotation(lod);
  return variable;
}

Parameter to_parameter(const Context& context, const Variable& variable) {
  require(variable.is_tensor(), "only a tensor can be a Paddle parameter");
  const Tensor tensor = variable.tensor();
  const Variable lod = variable.annotation();
  const auto levels = lod && lod.is_list() ? lod.elements() : std::span<const Variable>();
  const Type type = paddle::dense_tensor_type(
      context, context.tensor_type(tensor.dtype(), tensor.dims()), std::ssize(levels));
  const auto size = static_cast<int64_t>(tensor.bytes());
  if (levels.empty()) return {type, variable.view(DType::kU8, {size})};

  const std::string offsets = format_lod(levels);
  const Variable bytes = Variable::allocate(DType::kU8, {size + std::ssize(offsets)});
  char* out = bytes.tensor().data<char>();
  std::copy(offsets.begin(), offsets.end(), std::copy_n(tensor.data<char>(), size, out));
  return {type, bytes};
}

constexpr oar_parameter_convert kConvert = {
    .struct_size = sizeof(oar_parameter_convert),
    .to_variable =
        [](void*, oar_parameter parameter, oar_variable** out) {
          return guard([&] {
            *out = to_variable(parameter.type, Variable::share(parameter.bytes)).release();
          });
        },
    .to_parameter =
        [](void*, oar_context* context, oar_variable* variable, oar_parameter* out) {
          return guard([&] {
            Parameter parameter = to_parameter(context, Variable::share(variable));
            *out = {parameter.type.abi(), parameter.bytes.release()};
          });
        }};

}  // namespace
}  // namespace oarlock::paddle_parameters

OARLOCK_PLUGIN("paddle_parameters", "1.0", registrar) {
  registrar.add_interface("paddle", OAR_PARAMETER_CONVERT_INTERFACE, OAR_PARAMETER_CONVERT_MAJOR,
                          &oarlock::paddle_parameters::kConvert);
}
