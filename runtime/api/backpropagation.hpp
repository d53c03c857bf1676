// Appends to a program the operations that compute its gradients.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/builder.hpp"

namespace oarlock::api {

class Backpropagation {
 public:
  // Those whose elements may change with a value whose gradient is wanted.
  using ActiveValues = std::unordered_set<const ir::Value*>;

  Backpropagation(ir::Builder& builder, ActiveValues& active)
      : builder_(builder), active_(active) {}

  // Lowers `block` until each active operation has a rule or cannot be lowered, and marks what
  // becomes active.
  void expand(ir::Block& block);
  // Adds to the gradient of an active value.
  void accumulate(ir::Value* value, ir::Value* gradient);
  // Goes from `last` to the start of its block, and creates operations at the builder's place.
  void sweep(ir::Operation* last);

  // Null stands for zeros.
  ir::Value* gradient_of(const ir::Value* value) const;
  ir::Value* gradient_or_zeros(ir::Value* value);

 private:
  bool is_active(const ir::Operation& op, size_t operand) const;
  bool is_active(const ir::Operation& op) const;
  ir::Operation* with_fresh_types(ir::Operation& op);
  void apply_rule(const ir::Operation& op);

  // A rule cannot reach the outer values that a region uses, so these two are the host's work.
  void through_branches(const ir::Operation& branch);
  void through_loop(const ir::Operation& loop);
  // Computes `region` again at the builder's place, with `arguments` for its own, and gives the
  // gradients of `wanted`. `seeds` has an entry for each value that it yields.
  std::vector<ir::Value*> through_region(const ir::Region& region,
                                         const std::vector<ir::Value*>& arguments,
                                         const std::vector<ir::Value*>& seeds,
                                         const std::vector<ir::Value*>& wanted);
  std::vector<ir::Value*> active_captures(const ir::Operation& op) const;

  ir::Builder& builder_;
  ActiveValues& active_;
  std::unordered_map<const ir::Value*, ir::Value*> gradients_;
};

inline bool holds_floats(const ir::Value* value) {
  return value->type->is_tensor() && is_float(value->type->dtype());
}

// The outer values that the regions of `op` use, each once.
std::vector<ir::Value*> captures_of(const ir::Operation& op);
// Whether it and all that it holds give the same results each time.
bool is_repeatable(const ir::Operation& op);

}  // namespace oarlock::api
