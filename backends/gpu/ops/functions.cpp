#include "ops/functions.hpp"

#include <algorithm>

namespace oarlock::gpu {
namespace {

constexpr size_t kVariantCount = 4;

constexpr Function kFunctions[] = {
    // What an attribute or a dtype makes of an operator.
    {"identity", Opcode::kIdentity},
    {"is_zero", Opcode::kIsZero},
    {"is_nonzero", Opcode::kIsNonzero},
    {"gelu_tanh", Opcode::kGeluTanh},

    {"add", Opcode::kAdd, 2},
    {"sub", Opcode::kSub, 2},
    {"mul", Opcode::kMul, 2},
    {"min", Opcode::kMin, 2},
    {"max", Opcode::kMax, 2},
    {"div", Opcode::kDiv, 2, {}, "tensor.div: an integer is divided by zero"},
    {"floor_div", Opcode::kFloorDiv, 2, {}, "tensor.floor_div: an integer is divided by zero"},
    {"mod", Opcode::kMod, 2, {}, "tensor.mod: an integer is divided by zero"},
    {"pow", Opcode::kPow, 2, {}, "tensor.pow: an integer is divided by zero"},
    {"atan2", Opcode::kAtan2, 2},
    {"prelu", Opcode::kPrelu, 2},
    {"equal", Opcode::kEqual, 2},
    {"less", Opcode::kLess, 2},
    {"less_equal", Opcode::kLessEqual, 2},
    {"and", Opcode::kAnd, 2},
    {"or", Opcode::kOr, 2},
    {"xor", Opcode::kXor, 2},
    {"select", Opcode::kSelect, 3},
    {"clamp", Opcode::kClamp, 1, {"min", "max"}},
    {"hard_sigmoid", Opcode::kHardSigmoid, 1, {"slope", "offset"}},
    {"relu", Opcode::kRelu},
    {"hard_swish", Opcode::kHardSwish},
    {"sigmoid", Opcode::kSigmoid},
    {"silu", Opcode::kSilu},
    {"tanh", Opcode::kTanh},
    {"gelu", Opcode::kGelu},
    {"not", Opcode::kNot},
    {"abs", Opcode::kAbs},
    {"neg", Opcode::kNeg},
    {"sign", Opcode::kSign},
    {"floor", Opcode::kFloor},
    {"ceil", Opcode::kCeil},
    {"round", Opcode::kRound},
    {"trunc", Opcode::kTrunc},
    {"sqrt", Opcode::kSqrt},
    {"exp", Opcode::kExp},
    {"expm1", Opcode::kExpm1},
    {"log", Opcode::kLog},
    {"log1p", Opcode::kLog1p},
    {"sin", Opcode::kSin},
    {"cos", Opcode::kCos},
    {"tan", Opcode::kTan},
    {"asin", Opcode::kAsin},
    {"acos", Opcode::kAcos},
    {"atan", Opcode::kAtan},
    {"erf", Opcode::kErf},
};

const Function* function_named(std::string_view name) {
  const Function* found = std::ranges::find(kFunctions, name, &Function::name);
  return found == std::end(kFunctions) ? nullptr : found;
}

std::string_view function_name(sdk::Op op) {
  constexpr std::string_view kDialect = "tensor.";
  if (!op || !op.name().starts_with(kDialect)) return "";
  const std::string_view name = op.name().substr(kDialect.size());
  if (name == "gelu" && op.bool_attr("approximate")) return "gelu_tanh";
  if (name == "not" && op.result().dtype() == DType::kBool) return "is_zero";
  if (name != "cast") return name;
  if (op.result().dtype() == DType::kBool) return "is_nonzero";
  return op.operand(0).dtype() == DType::kBool ? "identity" : "";
}

}  // namespace

std::span<const Function> operator_functions() {
  return std::span(kFunctions).subspan(kVariantCount);
}

std::optional<Step> step_of(sdk::Op op) {
  Step step{function_named(function_name(op))};
  if (!step.function) return std::nullopt;
  while (step.operands.size() < step.function->arity) {
    step.operands.push_back(std::ssize(step.operands));
  }
  for (const std::string_view name : step.function->parameters) {
    if (!name.empty()) step.parameters.push_back(op.float_attr(name));
  }
  return step;
}

sdk::Attr step_attr(sdk::Context context, const Step& step) {
  std::vector parts{context.attr(step.function->name)};
  if (!step.operands.empty()) parts.push_back(context.attr(step.operands));
  if (!step.parameters.empty()) parts.push_back(context.attr(step.parameters));
  return context.attr(parts);
}

Step parse_step(sdk::Attr attr) {
  const auto parts = attr.as_array();
  sdk::require(!parts.empty(), "a step names no function");
  Step step{function_named(parts[0].as_string())};
  sdk::require(step.function, "there is no function '", parts[0].as_string(), "'");
  for (const sdk::Attr part : parts.subspan(1)) {
    if (part.kind() == OAR_ATTR_INTS) {
      step.operands = part.as_ints();
    } else {
      step.parameters.assign(part.as_floats().begin(), part.as_floats().end());
    }
  }
  const size_t wanted = step.function->parameters[0].empty() ? 0 : 2;
  sdk::require(step.parameters.size() == wanted, step.function->name, " takes ", wanted,
               " parameters");
  return step;
}

Activation parse_activation(sdk::Attr attr) {
  if (!attr) return {};
  const Step step = parse_step(attr);
  sdk::require(step.is_activation(), step.function->name, " is not an activation");
  Activation activation{step.function->opcode};
  std::ranges::copy(step.parameters, activation.parameters);
  return activation;
}

sdk::Value emit_step(sdk::Builder& builder, const Step& step, sdk::ValueList values) {
  sdk::Values operands;
  for (const int64_t value : step.operands) operands.push_back(values[value]);
  const auto cast = [&](DType to) {
    return builder("tensor.cast", operands, {{"to", builder.tensor_type(to)}});
  };
  const Function& function = *step.function;
  if (function.opcode == Opcode::kIdentity) return cast(DType::kF32);
  if (function.opcode == Opcode::kIsNonzero) return cast(DType::kBool);
  if (function.opcode == Opcode::kIsZero) return builder("tensor.not", {cast(DType::kBool)});
  if (function.opcode == Opcode::kGeluTanh) {
    return builder("tensor.gelu", operands, {{"approximate", true}});
  }
  sdk::Attrs attrs;
  for (const double value : step.parameters) {
    attrs.push_back({function.parameters[attrs.size()], value});
  }
  return builder(cat("tensor.", function.name), operands, attrs);
}

sdk::Value emit_activation(sdk::Builder& builder, sdk::Attr attr, sdk::Value x, sdk::Value slope) {
  if (!attr) return x;
  Step step = parse_step(attr);
  step.operands = slope ? sdk::Dims{0, 1} : sdk::Dims{0};
  return emit_step(builder, step, {x, slope});
}

std::optional<Formula> compile_formula(size_t input_count, std::span<const Step> steps) {
  if (input_count > Formula::kMaxInputs || steps.size() > Formula::kMaxSteps) return std::nullopt;
  Formula formula{.input_count = static_cast<int>(input_count)};
  int last_use[Formula::kMaxInputs + Formula::kMaxSteps] = {};
  for (int i = 0; i < std::ssize(steps); ++i) {
    sdk::require(steps[i].operands.size() == steps[i].function->arity, steps[i].function->name,
                 " takes ", steps[i].function->arity, " values");
    for (const int64_t value : steps[i].operands) {
      sdk::require(value >= 0 && value < formula.input_count + i, "step ", i, " has no value ",
                   value, " to read");
      last_use[value] = i;
    }
  }
  std::vector<uint8_t> slot_of;
  int busy_until[Formula::kSlots] = {};
  const auto assign = [&](uint8_t slot) {
    busy_until[slot] = last_use[slot_of.size()];
    slot_of.push_back(slot);
  };
  while (slot_of.size() < input_count) assign(slot_of.size());
  for (const Step& step : steps) {
    const int* free =
        std::ranges::find_if(busy_until, [&](int until) { return until <= formula.step_count; });
    if (free == std::end(busy_until)) return std::nullopt;
    Formula::Step& compiled = formula.steps[formula.step_count++];
    compiled = {.opcode = step.function->opcode, .result = static_cast<uint8_t>(free - busy_until)};
    std::ranges::transform(step.operands, compiled.operands, [&](int64_t v) { return slot_of[v]; });
    std::ranges::copy(step.parameters, compiled.parameters);
    assign(compiled.result);
  }
  return formula;
}

}  // namespace oarlock::gpu
