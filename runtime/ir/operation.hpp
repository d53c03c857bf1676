// Operations, values and blocks in SSA form. Their program owns them all.
#pragma once

#include <boost/container/small_vector.hpp>
#include <string>
#include <vector>

#include "ir/context.hpp"

namespace oarlock::ir {

using Operation = oar_op;
using Value = oar_value;
// Control flow is structured, so a region is exactly one block.
using Block = oar_block;
using Region = oar_block;
struct OpRecord;

// Most lists in an operation are short, and allocating each one slows a model's load.
template <class T, size_t kUsualSize>
using ShortList = boost::container::small_vector<T, kUsualSize>;

struct Use {
  Operation* user;
  size_t operand;
};

}  // namespace oarlock::ir

struct oar_value {
  oar_block* block() const;
  // Sets `known` too.
  void set_constant(oarlock::sdk::Variable variable);

  const oar_type* type = nullptr;
  oar_op* producer = nullptr;
  oar_block* argument_of = nullptr;
  size_t index = 0;
  oarlock::ir::ShortList<oarlock::ir::Use, 2> uses;
  std::vector<int64_t> known;
  oarlock::sdk::Variable constant;
};

struct oar_op {
  std::string_view name() const { return oarlock::from_abi(info.name); }
  std::string_view location() const { return oarlock::from_abi(info.location); }
  // For messages: the name, with the source layer and the place in a text if there are any.
  std::string describe() const;
  const oar_attr* attr(std::string_view attr_name) const;
  // Whether nothing would notice if it were erased.
  bool is_dead() const;

  void set_operands(std::span<oar_value* const> values);
  void set_operand(size_t index, oar_value* value);
  // Points `info` at the vectors, after any of them has changed size.
  void update_info();

  oar_op_info info{sizeof info};
  const oarlock::ir::OpRecord* record = nullptr;  // Null if no plugin defines the operator.
  oar_context* context = nullptr;
  oarlock::ir::ShortList<oar_value*, 3> operands;
  oarlock::ir::ShortList<uint32_t, 4>
      use_positions;  // Where each operand's use list has this operation.
  oarlock::ir::ShortList<oar_value*, 1> results;
  std::vector<oar_named_attr> attrs;
  std::vector<oar_block*> regions;

  // An erased operation keeps its neighbours, so that a walk can go on from it.
  oar_block* block = nullptr;
  oar_op* previous = nullptr;
  oar_op* next = nullptr;
  uint64_t order = 0;
  uint32_t line = 0;  // In the text that it was parsed from, if any.
  uint32_t column = 0;
  int lowering_depth = 0;  // How many lowerings led to it.
  bool is_stale = false;   // Its result types have to be inferred again.
  bool is_queued = false;
};

struct oar_block {
  void insert(oar_op* op, oar_op* before);
  void unlink(oar_op* op);

  // Each operation comes before those in its regions. `visit` may erase the one it is given.
  template <class Visit>
  void walk(const Visit& visit) const {
    for (oar_op* op = first; op; op = op->next) {
      visit(*op);
      for (const oar_block* region : op->regions) region->walk(visit);
    }
  }

  oar_op* first = nullptr;
  oar_op* last = nullptr;
  oar_op* parent = nullptr;
  std::vector<oar_value*> arguments;
  int nesting = 0;  // How deep the regions inside it go.

 private:
  void renumber_from(oar_op* op);
};

inline oar_block* oar_value::block() const { return producer ? producer->block : argument_of; }
