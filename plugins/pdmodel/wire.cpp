#include "wire.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "oarlock/paddle/types.hpp"

namespace oarlock::pdmodel {
namespace {

using namespace sdk;

Literal scalar_literal(const wire::Scalar& scalar) {
  if (scalar.kind() == kBoolScalar) return int64_t{scalar.flag()};
  if (scalar.kind() == kIntegerScalar) return scalar.integer();
  if (scalar.kind() != kRealScalar) unsupported("complex attributes are not supported");
  return scalar.real();
}

double to_float(const Literal& literal) {
  if (const auto* real = std::get_if<double>(&literal)) return *real;
  if (const auto* flag = std::get_if<bool>(&literal)) return *flag;
  if (const auto* text = std::get_if<std::string>(&literal)) return to_float(parse_scalar(*text));
  const auto* integer = std::get_if<int64_t>(&literal);
  require(integer, "expected a number, got a list");
  return static_cast<double>(*integer);
}

int64_t to_int(const Literal& literal) {
  if (const auto* integer = std::get_if<int64_t>(&literal)) return *integer;
  const double real = to_float(literal);
  require(real == std::trunc(real) && std::abs(real) < 0x1p63, "expected an integer, got ", real);
  return static_cast<int64_t>(real);
}

template <class Number>
std::vector<Number> to_list(const Literal& literal, Number (*to_number)(const Literal&)) {
  std::vector<Number> list;
  if (const auto* ints = std::get_if<IntList>(&literal)) {
    for (const int64_t item : *ints) list.push_back(to_number(item));
  } else if (const auto* floats = std::get_if<FloatList>(&literal)) {
    for (const double item : *floats) list.push_back(to_number(item));
  } else {
    list.push_back(to_number(literal));
  }
  return list;
}

Literal scalars_literal(const wire::Attribute& attribute) {
  const bool has_real = std::ranges::any_of(
      attribute.scalars(), [](const wire::Scalar& scalar) { return scalar.kind() == kRealScalar; });
  IntList ints;
  FloatList floats;
  for (const wire::Scalar& scalar : attribute.scalars()) {
    has_real ? floats.push_back(to_float(scalar_literal(scalar)))
             : ints.push_back(to_int(scalar_literal(scalar)));
  }
  return has_real ? Literal(floats) : Literal(ints);
}

}  // namespace

const wire::Attribute* find_attribute(const wire::Operator& op, std::string_view name) {
  for (const wire::Attribute& attribute : op.attributes()) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

std::optional<Literal> literal_of(const wire::Attribute& attribute) {
  const auto ints = [](const auto& items) { return IntList(items.begin(), items.end()); };
  const auto floats = [](const auto& items) { return FloatList(items.begin(), items.end()); };
  // clang-format off
  switch (attribute.kind()) {
    case kBoolAttribute: return attribute.flag();
    case kIntAttribute: return int64_t{attribute.i32()};
    case kLongAttribute: return attribute.i64();
    case kFloatAttribute: return double{attribute.f32()};
    case kDoubleAttribute: return attribute.f64();
    case kScalarAttribute: return scalar_literal(attribute.scalar());
    case kStringAttribute: return attribute.text();
    case kBoolsAttribute: return ints(attribute.flags());
    case kIntsAttribute: return ints(attribute.i32s());
    case kLongsAttribute: return ints(attribute.i64s());
    case kFloatsAttribute: return floats(attribute.f32s());
    case kDoublesAttribute: return floats(attribute.f64s());
    case kScalarsAttribute: return scalars_literal(attribute);
    default: return std::nullopt;
  }
  // clang-format on
}

std::optional<Literal> convert(const Literal& literal, Kind kind) {
  const auto* text = std::get_if<std::string>(&literal);
  switch (kind) {
    case Kind::kBool:
      return to_int(literal) != 0;
    case Kind::kInt:
    case Kind::kLong:
      return to_int(literal);
    case Kind::kFloat:
      return to_float(literal);
    case Kind::kInts:
    case Kind::kLongs:
      return to_list(literal, to_int);
    case Kind::kFloats:
      return to_list(literal, to_float);
    case Kind::kString:
      require(text, "expected a string");
      return literal;
    case Kind::kDtype:
      if (to_int(literal) == -1) return std::nullopt;
      const auto code = static_cast<int32_t>(to_int(literal));
      return std::string(paddle::dtype_by(&paddle::DTypeNames::code, code).name);
  }
  return std::nullopt;
}

Literal parse_scalar(const std::string& text) {
  const char* end = text.data() + text.size();
  const auto parses_as = [&](auto& number) {
    const auto result = std::from_chars(text.data(), end, number);
    return result.ptr == end && result.ec == std::errc();
  };
  if (int64_t integer = 0; parses_as(integer)) return integer;
  double real = 0;
  require(parses_as(real), "'", text, "' is not a number");
  return real;
}

}  // namespace oarlock::pdmodel
