#include "drivers/elementwise_chain.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "drivers/tasks.hpp"

namespace oarlock::cpu {
namespace {

constexpr DType kF32 = DType::kF32;
constexpr DType kBool = DType::kBool;

float modulo(float a, float b) {
  const float rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0f, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

// Agrees with `modulo`, which the floor of a rounded quotient would not always do.
float floor_quotient(float a, float b) {
  if (b == 0) return a / b;
  const float rest = std::fmod(a, b);
  return std::round((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1.0f : 0.0f);
}

constexpr Operation library_call(std::string_view name, std::string_view operand_types,
                                 float (*function)(float, float)) {
  return {name, operand_types, kF32, Opcode::kCall, 4 * kScalarCost, function};
}

constexpr Operation kOperations[] = {
    {"add", "ff", kF32, Opcode::kAdd},
    {"sub", "ff", kF32, Opcode::kSub},
    {"mul", "ff", kF32, Opcode::kMul},
    {"div", "ff", kF32, Opcode::kDiv, 2},
    {"min", "ff", kF32, Opcode::kMin},
    {"max", "ff", kF32, Opcode::kMax},
    {"prelu", "ff", kF32, Opcode::kPrelu},
    {"equal", "ff", kBool, Opcode::kEqual},
    {"less", "ff", kBool, Opcode::kLess},
    {"less_equal", "ff", kBool, Opcode::kLessEqual},
    {"and", "bb", kBool, Opcode::kMin},
    {"or", "bb", kBool, Opcode::kMax},
    {"xor", "bb", kBool, Opcode::kXor},
    {"not", "b", kBool, Opcode::kNot},
    {"select", "bff", kF32, Opcode::kSelect},
    {"to_f32", "n", kF32, Opcode::kCopy},
    {"to_bool", "n", kBool, Opcode::kNonzero},
    {"abs", "f", kF32, Opcode::kAbs},
    {"neg", "f", kF32, Opcode::kNeg},
    {"sign", "f", kF32, Opcode::kSign},
    {"floor", "f", kF32, Opcode::kFloor},
    {"ceil", "f", kF32, Opcode::kCeil},
    {"round", "f", kF32, Opcode::kRound},
    {"trunc", "f", kF32, Opcode::kTrunc},
    {"sqrt", "f", kF32, Opcode::kSqrt, 2},
    {"exp", "f", kF32, Opcode::kExp, kExpCost},
    {"log", "f", kF32, Opcode::kLog, kExpCost},
    {"log1p", "f", kF32, Opcode::kLog1p, kExpCost},
    {"tanh", "f", kF32, Opcode::kTanh, kExpCost},
    {"erf", "f", kF32, Opcode::kErf, kExpCost},
    {"relu", "f", kF32, Opcode::kRelu},
    {"sigmoid", "f", kF32, Opcode::kSigmoid, kExpCost},
    {"silu", "f", kF32, Opcode::kSilu, kExpCost},
    {"hard_swish", "f", kF32, Opcode::kHardSwish},
    {"clamp", "f", kF32, Opcode::kClamp, 1, nullptr, {"min", "max"}},
    {"hard_sigmoid", "f", kF32, Opcode::kHardSigmoid, 1, nullptr, {"slope", "offset"}},
    {"gelu", "f", kF32, Opcode::kGelu, kExpCost},
    {"gelu_tanh", "f", kF32, Opcode::kGeluTanh, kExpCost},
    library_call("mod", "ff", modulo),
    library_call("floor_div", "ff", floor_quotient),
    library_call("pow", "ff", [](float a, float b) { return std::pow(a, b); }),
    library_call("atan2", "ff", [](float a, float b) { return std::atan2(a, b); }),
    library_call("expm1", "f", [](float x, float) { return std::expm1(x); }),
    library_call("sin", "f", [](float x, float) { return std::sin(x); }),
    library_call("cos", "f", [](float x, float) { return std::cos(x); }),
    library_call("tan", "f", [](float x, float) { return std::tan(x); }),
    library_call("asin", "f", [](float x, float) { return std::asin(x); }),
    library_call("acos", "f", [](float x, float) { return std::acos(x); }),
    library_call("atan", "f", [](float x, float) { return std::atan(x); }),
};

// Removes what comes before the next separator, and gives it.
std::string_view take_field(std::string_view& text, char separator) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), field.size() + 1));
  return field;
}

template <class Number>
Number parse_number(std::string_view word) {
  Number number{};
  const char* end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, number);
  sdk::require(error == std::errc() && stop == end, "expected a number in steps, got '", word, "'");
  return number;
}

Link parse_link(std::string_view text, const std::vector<DType>& values) {
  const std::string_view name = take_field(text, ' ');
  Link link{find_operation(name)};
  sdk::require(link.operation, "there is no step '", name, "'");
  const std::string_view types = link.operation->operand_types;
  for (size_t i = 0; i < types.size(); ++i) {
    const std::string_view word = take_field(text, ' ');
    sdk::require(word.starts_with('%'), "the step '", name, "' takes ", types.size(), " values");
    const auto value = parse_number<size_t>(word.substr(1));
    sdk::require(value < values.size(), "the step '", name, "' uses ", word, " before it exists");
    sdk::require(takes(types[i], values[value]), "the step '", name, "' cannot take ",
                 values[value]);
    link.operands[i] = static_cast<int>(value);
  }
  for (int i = 0; i < 2 && !link.operation->parameters[i].empty(); ++i) {
    link.parameters[i] = parse_number<double>(take_field(text, ' '));
  }
  sdk::require(take_field(text, ' ').empty(), "the step '", name, "' has too many arguments");
  return link;
}

}  // namespace

std::span<const Operation> all_operations() { return kOperations; }

const Operation* find_operation(std::string_view name) {
  const auto* found = std::ranges::find(kOperations, name, &Operation::name);
  return found == std::end(kOperations) ? nullptr : found;
}

std::optional<Element> element_for(DType dtype) {
  switch (dtype) {
    case DType::kF32:
      return Element::kF32;
    case DType::kBool:
    case DType::kU8:
      return Element::kU8;
    case DType::kI32:
      return Element::kI32;
    case DType::kI64:
      return Element::kI64;
    default:
      return std::nullopt;
  }
}

bool takes(char type, DType dtype) {
  return type == 'n' ? element_for(dtype).has_value() : dtype == (type == 'f' ? kF32 : kBool);
}

Chain parse_chain(std::string_view text, std::vector<DType> inputs) {
  for (const DType dtype : inputs)
    sdk::require(takes('n', dtype), "cannot take an input of ", dtype);
  sdk::require(inputs.size() <= Formula::kMaxInputs, "takes at most ", Formula::kMaxInputs,
               " inputs");
  Chain chain{static_cast<int>(inputs.size())};
  std::vector<DType> values = std::move(inputs);
  while (!text.empty()) {
    sdk::require(chain.links.size() < Formula::kMaxSteps, "takes at most ", Formula::kMaxSteps,
                 " steps");
    chain.links.push_back(parse_link(take_field(text, ','), values));
    values.push_back(chain.links.back().operation->result);
  }
  sdk::require(!chain.links.empty(), "needs at least one step");
  return chain;
}

Formula compile_chain(const Chain& chain) {
  Formula formula{.input_count = chain.input_count};
  for (const Link& link : chain.links) {
    Step& step = formula.steps[formula.step_count++];
    step.opcode = link.operation->opcode;
    step.function = link.operation->function;
    for (int i = 0; i < 3; ++i) step.operands[i] = static_cast<uint8_t>(link.operands[i]);
    for (int i = 0; i < 2; ++i) step.parameters[i] = static_cast<float>(link.parameters[i]);
  }
  return formula;
}

}  // namespace oarlock::cpu
