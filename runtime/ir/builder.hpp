// Every edit of a program goes through a builder. oar_ir_api documents the edits.
#pragma once

#include <optional>
#include <vector>

#include "ir/catalog.hpp"
#include "ir/program.hpp"

namespace oarlock::ir {

using Builder = oar_builder;

// What the layers above the IR do for a builder.
class Environment {
 public:
  virtual ~Environment() = default;
  virtual Variable load_parameter(const Parameter& parameter) = 0;
  virtual const oar_options* options() { return nullptr; }
  virtual const oar_target* target() { return nullptr; }
  virtual std::vector<Variable> evaluate(const Operation& /*op*/) {
    unsupported("operations can be evaluated only in a pass");
  }
  virtual void after_pass(std::string_view /*name*/, const Program& /*program*/) {}
  virtual void run_pass(std::string_view /*name*/, Builder& /*builder*/) {
    unsupported("a pass can be run only from a pass");
  }
};

struct OpDescription {
  std::string_view name;
  std::vector<Value*> operands;
  std::vector<oar_named_attr> attrs;
  std::optional<std::vector<const Type*>> result_types;
  std::vector<Region*> regions;
};

struct InsertionPoint {
  Block* block;
  Operation* before;  // Null for the block's end.
};

}  // namespace oarlock::ir

struct oar_builder {
  oar_builder(oar_program& edited, oarlock::ir::Environment& services)
      : program(edited), environment(services), point{edited.body, nullptr} {}

  oar_op* create(oarlock::ir::OpDescription description);
  oar_value* create_constant(oarlock::sdk::Variable tensor);
  oar_block* take_region(oar_op& op, size_t index);

  void replace(oar_op& op, std::span<oar_value* const> values);
  void replace_uses(oar_value& value, oar_value& replacement);
  void erase(oar_op& op);
  // Erases the dead operations of `block`, nested ones too.
  void erase_dead(oar_block& block);
  void move(oar_op& op);
  void set_operands(oar_op& op, std::vector<oar_value*> values);
  void set_attr(oar_op& op, oar_named_attr attr);
  void set_type(oar_value& value, const oar_type* type);

  // Infers the result types of a stale operation again. If they change, its users become stale.
  void refresh(oar_op& op);
  void refresh(oar_block& block);

  // Calls a plugin's function with the builder placed before `op`, and puts the builder back.
  void rewrite(oar_op& op, oar_rewrite_fn function, void* data);

  oar_program& program;
  oarlock::ir::Environment& environment;
  oarlock::ir::InsertionPoint point;
  std::string_view location;  // Interned.
  int lowering_depth = 0;
  size_t edit_count = 0;
  // While patterns are applied: collects the operations near each edit.
  std::vector<oar_op*>* touched = nullptr;
  // While an operation is lowered only to learn its types: `replace` keeps the values for it.
  oar_op* trial = nullptr;
  std::optional<std::vector<oar_value*>> trial_results;

 private:
  void insert(oar_op& op);
  void touch(oar_op* op);
  void touch_producers(const oar_op& op);
  void mark_stale(oar_op& op);
  void discard(oar_op& op);
};
