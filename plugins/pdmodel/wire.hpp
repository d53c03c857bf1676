// The codes of the legacy format, and its attributes as plain values.
#pragma once

#include <optional>

#include "program_desc.pb.h"
#include "rule.hpp"

namespace oarlock::pdmodel {

enum VariableKind {
  kTensorVariable = 7,
  kFeedVariable = 9,
  kFetchVariable = 10,
  kScopesVariable = 11,
  kArrayVariable = 13,
  kReaderVariable = 15,
  kRawVariable = 17,
};

enum AttributeKind {
  kIntAttribute = 0,
  kFloatAttribute = 1,
  kStringAttribute = 2,
  kIntsAttribute = 3,
  kFloatsAttribute = 4,
  kBoolAttribute = 6,
  kBoolsAttribute = 7,
  kBlockAttribute = 8,
  kLongAttribute = 9,
  kLongsAttribute = 11,
  kDoublesAttribute = 12,
  kVariableAttribute = 13,
  kVariablesAttribute = 14,
  kDoubleAttribute = 15,
  kScalarAttribute = 16,
  kScalarsAttribute = 17,
};

enum ScalarKind { kBoolScalar = 1, kIntegerScalar = 2, kRealScalar = 3 };

// Null if absent.
const wire::Attribute* find_attribute(const wire::Operator& op, std::string_view name);

// Empty for the kinds that hold no plain value, such as blocks and variables.
std::optional<Literal> literal_of(const wire::Attribute& attribute);

// Releases disagree on many attributes' kinds, so this converts wherever nothing is lost. Empty for
// the dtype -1, which means none.
std::optional<Literal> convert(const Literal& literal, Kind kind);

// An int if the text is one, else a float.
Literal parse_scalar(const std::string& text);

}  // namespace oarlock::pdmodel
