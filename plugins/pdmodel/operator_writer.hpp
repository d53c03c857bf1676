// Writes `paddle` operations without regions as legacy operators, by their rules read backwards.
#pragma once

#include <unordered_map>

#include "block_writer.hpp"
#include "oarlock/sdk/context.hpp"

namespace oarlock::pdmodel {

// Whether `OperatorWriter::write` knows the operation's name.
bool has_legacy_operator(sdk::Op op);

class OperatorWriter {
 public:
  OperatorWriter(BlockWriter& blocks, sdk::Context context) : blocks_(blocks), context_(context) {}

  void write(sdk::Op op);
  // Prefers the older operators that pass their input's LoD on.
  void keep_lod() { keeps_lod_ = true; }

  // The variables that hold a value: one, or one for each tensor of a vec.
  void bind(sdk::Value value, Names names) { names_[value.abi()] = std::move(names); }
  Names names_of(sdk::Value value);
  std::string name_of(sdk::Value value);

  // Makes [] of [1] or the reverse where `type` asks for it.
  void copy(sdk::Value from, const std::string& to, sdk::Type type);
  void copy(const std::string& from, const std::string& to);
  std::string cast(sdk::Value value, DType dtype);
  void fill(const std::string& name, sdk::Type type, const Literal& value);

 private:
  Names new_names(sdk::Type type);
  std::string cast(const std::string& name, sdk::Type type, DType dtype);
  void write_constant(sdk::Op op, const std::string& name);
  void write_array_edit(sdk::Op op);
  Names names_for_slot(sdk::Value value, const OperandRule& rule, const Slot& slot);
  Slots result_slots(sdk::Op op, const Rule& rule, const Slots& inputs);
  void write_by_rule(sdk::Op op, const Rule& rule);

  BlockWriter& blocks_;
  sdk::Context context_;
  bool keeps_lod_ = false;
  std::unordered_map<oar_value*, Names> names_;
};

}  // namespace oarlock::pdmodel
