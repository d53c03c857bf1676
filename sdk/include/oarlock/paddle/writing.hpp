// What every writer of Paddle graphs must decide.
#pragma once

#include <algorithm>
#include <functional>
#include <set>
#include <string>

#include "oarlock/paddle/weights.h"
#include "oarlock/sdk/ir.hpp"

namespace oarlock::sdk::paddle {

inline void walk(Block block, const std::function<void(Op)>& visit) {
  for (Op op = block.first(); op; op = op.next()) {
    visit(op);
    for (size_t i = 0; i < op.region_count(); ++i) walk(op.region(i), visit);
  }
}

// Fails with the names of all operators that the format cannot hold. `has_counterpart` is asked
// only about those of the `paddle` dialect.
inline void require_counterparts(Program program, std::string_view format,
                                 const std::function<bool(Op)>& has_counterpart) {
  std::set<std::string_view> names;
  walk(program.body(), [&](Op op) {
    const bool is_structure = op.is("builtin.input") || op.is("builtin.output") ||
                              op.is("builtin.get_parameter") || op.is("builtin.yield");
    const bool is_paddle = op.is_registered() && op.name().starts_with("paddle.");
    if (!is_structure && !(is_paddle && has_counterpart(op))) names.insert(op.name());
  });
  std::string list;
  for (const std::string_view name : names) list += cat(list.empty() ? "" : ", ", name);
  if (!list.empty()) unsupported("these operators have no counterpart in ", format, ": ", list);
}

inline std::set<std::string_view> optimizer_state_of(Program program) {
  std::set<std::string_view> names;
  if (const Attr listed = program.attr(OAR_PADDLE_OPTIMIZER_STATE)) {
    for (const Attr name : listed.as_array()) names.insert(name.as_string());
  }
  return names;
}

// Paddle edits arrays in place, so an edit needs a copy if the old array can still be read.
inline bool must_copy_array(Op op) {
  if (!op.is("paddle.array_write") && !op.is("paddle.array_pop")) return false;
  const Value array = op.operand(0);
  return array.block() != op.block() || std::ranges::any_of(array.users(), [&](Op user) {
           return user != op && !(user.block() == op.block() && user.precedes(op));
         });
}

// For a tensor that stands in for a value that nothing reads.
inline Dims smallest_dims(Type type) {
  Dims dims = type.dims();
  std::ranges::replace(dims, kUnknownDim, 1);
  return dims;
}

}  // namespace oarlock::sdk::paddle
