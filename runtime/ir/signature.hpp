// An operator's signature: parsed once, then used to check and complete each operation.
// oarlock/dialect.h has the grammar.
#pragma once

#include <string>
#include <vector>

#include "ir/operation.hpp"

namespace oarlock::ir {

struct OperandSpec {
  std::string name;
  bool is_optional = false;
  bool contents_give_shape = false;
  bool only_shape_is_read = false;
  uint32_t since = 1;
};

struct AttrSpec {
  std::string name;
  int32_t kind = 0;  // 0 admits any.
  std::vector<std::string> choices;
  bool is_optional = false;
  const Attribute* default_value = nullptr;  // In a context of the signatures' own.
  uint32_t since = 1;
};

struct Signature {
  explicit Signature(std::string_view text);

  // The last spec serves every repeated operand.
  const OperandSpec& operand(size_t index) const {
    return operands[std::min(index, operands.size() - 1)];
  }
  // Each checks its argument and completes it: omitted operands, defaults, and ints taken for
  // floats.
  void complete_operands(std::vector<Value*>& values) const;
  void complete_attrs(Context& context, std::vector<oar_named_attr>& given) const;
  void check_result_count(size_t count) const;
  // The earliest version of the operator that can express `op`.
  uint32_t version_of(const Operation& op) const;

  std::vector<OperandSpec> operands;
  bool last_operand_repeats = false;
  std::vector<AttrSpec> attrs;
  bool admits_other_attrs = false;
  std::vector<std::string> results{"result"};
  bool last_result_repeats = false;
  bool has_dynamic_result = false;
  size_t region_count = 0;
};

}  // namespace oarlock::ir
