#include "api/eager/recorder.hpp"

#include "api/fork_delay.hpp"
#include "api/ports.hpp"
#include "oarlock/paddle/types.hpp"
#include "plugin/loader.hpp"

namespace oarlock::api {
namespace {

const ir::Attribute* to_attribute(ir::Context& context, const Attribute& given) {
  switch (given.kind) {
    case Attribute::kDType:
      return context.string(sdk::paddle::names_of(static_cast<DType>(given.integer)).name);
    case OAR_ATTR_STRING:
      return context.string(given.bytes);
    case OAR_ATTR_FLOAT:
      return context.attr({given.kind, &given.real, 1});
    case OAR_ATTR_INTS:
    case OAR_ATTR_FLOATS:
      return context.attr({given.kind, given.bytes.data(), given.bytes.size() / sizeof(int64_t)});
    default:
      return context.attr({given.kind, &given.integer, 1});
  }
}

}  // namespace

ir::Value* Recorder::input(std::string_view name, DType dtype, Ints shape) {
  return add_input(builder_, name, program_.context->tensor_type(dtype, shape));
}

void Recorder::output(std::string_view name, ir::Value* value) {
  add_output(builder_, name, value);
}

ir::Operation* Recorder::create(std::string_view name, std::vector<ir::Value*> operands,
                                std::span<const Attribute> attributes) {
  const ForkDelay delay;
  plugin::load_default_plugins();
  ir::OpDescription description{name, std::move(operands)};
  for (const Attribute& attribute : attributes) {
    if (attribute.kind == Attribute::kAbsent) continue;
    description.attrs.push_back(
        {to_abi(attribute.name), to_attribute(*program_.context, attribute)});
  }
  return builder_.create(std::move(description));
}

ir::Value* Recorder::create_one(std::string_view name,
                                std::initializer_list<Attribute> attributes) {
  return create(name, {}, attributes)->results[0];
}

ir::Value* Recorder::integers(Ints values) {
  return create_one("paddle.full_int_array", {{"value", Shape(values.begin(), values.end())}});
}

ir::Value* Recorder::operand_for(const Argument& argument) {
  switch (argument.kind) {
    case Argument::kOmitted:
      return nullptr;
    case Argument::kSizes:
      return value_of_sizes(argument.integers);
    case Argument::kAxes:
      return integers(argument.integers);
    case Argument::kInteger:
      return create_one(
          "paddle.full",
          {{"shape", Shape{1}}, {"value", argument.integers[0]}, {"dtype", DType::kI64}});
    case Argument::kList: {
      std::vector<ir::Value*> elements;
      for (const Tensor& tensor : argument.tensors) elements.push_back(value_of(tensor));
      return create("paddle.combine", elements, {})->results[0];
    }
    default:
      return value_of(argument.tensors[0]);
  }
}

std::vector<ir::Value*> Recorder::record(const Call& call) {
  std::vector<ir::Value*> operands;
  for (const Argument& argument : call.arguments) operands.push_back(operand_for(argument));
  const bool names_dialect = call.op.name.find('.') != std::string_view::npos;
  const ir::Operation& op =
      *create(cat(names_dialect ? "" : "paddle.", call.op.name), operands, call.attributes);
  std::vector<ir::Value*> tensors;
  for (ir::Value* result : op.results) {
    if (result->index < call.op.first_result) continue;
    if (result->index - call.op.first_result >= call.op.result_count) break;
    if (result->type->is_tensor()) {
      tensors.push_back(result);
    } else if (result->type->name == sdk::paddle::kVec) {
      const auto& elements = create("paddle.vec_split", {result}, {})->results;
      tensors.insert(tensors.end(), elements.begin(), elements.end());
    } else if (call.op.result_count != Operator::kAllResults) {
      ir::unsupported(op.name(), ": its result ", result->index, " cannot be computed");
    }
  }
  return tensors;
}

std::unique_ptr<ir::Program> Recorder::finish() {
  builder_.erase_dead(*program_.body);
  return program_.clone();
}

}  // namespace oarlock::api
