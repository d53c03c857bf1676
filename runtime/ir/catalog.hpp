// The operators, types and attributes that the process knows. Records are only ever added, and live
// for ever.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/signature.hpp"

namespace oarlock::ir {

struct OpRecord {
  // Copies the strings, and fails on a malformed name or signature.
  explicit OpRecord(const oar_op_def& given);

  std::string name;
  std::string signature_text;
  std::string doc;
  std::string samples;
  oar_op_def def;  // For its traits and functions.
  Signature signature;
  bool is_source = false;  // Of a source dialect.
  // The plugin whose next version may define it anew. Copies of an operation then follow.
  std::string replaceable_by;
};

struct ParametricRecord {
  std::string name;  // As in the text form: "!dialect.type" or "#dialect.attribute".
  oar_parametric_def def;
};

struct Builtin {
  const OpRecord* input;
  const OpRecord* output;
  const OpRecord* constant;
  const OpRecord* get_parameter;
  const OpRecord* set_parameter;
  const OpRecord* yield;
};

const Builtin& builtin();
void add_op(std::unique_ptr<OpRecord> record);
const OpRecord* find_op(std::string_view name);
// Sorted by name.
std::vector<const OpRecord*> all_ops();
// `record` must live for ever.
void add_parametric(const ParametricRecord& record);
void verify_parametric(char sigil, std::string_view name,
                       std::span<const Attribute* const> parameters);

inline std::string_view dialect_of(std::string_view name) { return name.substr(0, name.find('.')); }

}  // namespace oarlock::ir
