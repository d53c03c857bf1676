// Turns variables that a graph file overwrites, also from inside its branches and loops, into SSA
// values and the results of `paddle.if` and `paddle.while`.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "oarlock/paddle/types.hpp"
#include "oarlock/sdk/builder.hpp"

namespace oarlock::sdk::paddle {

inline constexpr int kMaxNesting = 64;

class Variables {
 public:
  using Id = int64_t;
  // Whether code outside a region reads a variable that had no value before it.
  using Escapes = std::function<bool(Id)>;

  struct Loop {
    Value condition;
    std::vector<Id> assigned;  // Every variable that the body may assign, once.
    Escapes escapes;
    std::function<Type(Id)> declared_type;  // May give null.
    std::function<Value()> body;            // Gives the next condition. May be called again.
  };

  explicit Variables(Builder& builder) : b_(builder) {}

  // Null if the variable has no value here.
  Value get(Id id) const {
    const auto found = values_.find(id);
    return found == values_.end() ? Value() : found->second;
  }
  void set(Id id, Value value) {
    if (depth_ > 0) changes_.emplace_back(id, get(id));
    values_[id] = value;
  }

  // Paddle does not enforce an input's declared dimensions, so a loop's types must not rest on
  // them. In a graph with loops they are held back until `finish_inputs`.
  Value add_input(std::string_view name, Type declared, bool graph_has_loops) {
    const Type type = graph_has_loops ? common(declared, Type()) : declared;
    const Attrs attrs = {{"name", name}, {"loose", true}};
    const Value input = b_.create_typed("builtin.input", {}, attrs, {type}).result();
    if (graph_has_loops) inputs_.emplace_back(input, declared);
    return input;
  }
  void finish_inputs() {
    for (const auto& [input, declared] : inputs_) b_.set_type(input, declared);
  }

  // Paddle's tracer fills a variable that Python has not assigned yet with a constant of an
  // arbitrary type. Where such a filler meets a real value, it takes that value's type.
  void mark_filler(Value value) { fillers_.insert(value.abi()); }
  bool is_filler(Value value) const { return !value || fillers_.contains(value.abi()); }
  Value undefined(Type type) {
    const Value value = b_("paddle.undefined", {}, {{"type", plain(type)}});
    mark_filler(value);
    return value;
  }
  Value give_way(Value value, Value other) {
    if (value && (!other || !is_filler(value) || is_filler(other))) return value;
    const bool fits =
        value && (alike(value.type(), other.type()) || is_same_scalar(value.type(), other.type()));
    return fits ? value : undefined(other.type());
  }
  // An empty array takes the type of the first tensor that is written to it.
  Value write_array(Value array, Value element, Value index) {
    const Type type = array_type(b_, element.type());
    if (is_filler(array) && (!array || array.type() != type)) array = undefined(type);
    return b_("paddle.array_write", {array, element, index});
  }

  void build_if(Value condition, const std::function<void()>& then_branch,
                const std::function<void()>& else_branch, const Escapes& escapes) {
    const std::vector<Block> regions = {b_.new_region(), b_.new_region()};
    Assigned sides[] = {build_region(regions[0], then_branch),
                        build_region(regions[1], else_branch)};
    for (const auto& [id, value] : sides[0]) sides[1].emplace(id, get(id));
    for (const auto& [id, value] : sides[1]) sides[0].emplace(id, get(id));
    std::vector<Id> merged;
    for (const auto& [id, value] : sides[0]) {
      if ((value || sides[1][id]) && (get(id) || escapes(id))) merged.push_back(id);
    }
    const auto outside = b_.insertion_point();
    for (const int side : {0, 1}) {
      b_.insert_at_end(regions[side]);
      Values yielded;
      for (const Id id : merged) yielded.push_back(give_way(sides[side][id], sides[1 - side][id]));
      b_.create("builtin.yield", yielded);
    }
    b_.insert_at(outside);
    const Op op = b_.create("paddle.if", {condition}, {}, regions);
    for (size_t i = 0; i < merged.size(); ++i) {
      set(merged[i], op.result(i));
      if (is_filler(sides[0][merged[i]]) && is_filler(sides[1][merged[i]]))
        mark_filler(op.result(i));
    }
  }

  // The body is first built for the dimensions that enter the loop, and built again while an
  // iteration would change one, so that each dimension that stays in a type is certain.
  void build_while(const Loop& loop) {
    std::vector<Carried> carried = carried_into(loop);
    for (int attempt = 0;; ++attempt) {
      // The number of attempts multiplies with each nested loop.
      if (attempt == kMaxAttempts || depth_ >= kMaxAttempts) forget_dims(carried);
      const Block body = b_.new_region();
      Value condition;
      Assigned assigned = build_region(body, [&] {
        for (const Carried& variable : carried) {
          set(variable.id, b_.add_argument(body, variable.type));
          if (is_filler(variable.initial)) mark_filler(get(variable.id));
        }
        condition = loop.body();
      });
      if (attempt > kMaxAttempts || depth_ >= kMaxAttempts || !widen(carried, body, assigned)) {
        return finish_while(loop, carried, body, condition, assigned);
      }
      while (body.last()) b_.erase(body.last());
    }
  }

 private:
  using Assigned = std::map<Id, Value>;
  struct Carried {
    Id id;
    Value initial;
    Type type;
  };
  static constexpr int kMaxAttempts = 4;

  static bool alike(Type a, Type b) {
    if (!a.is_tensor() || !b.is_tensor()) return a == b;
    return a.dtype() == b.dtype() && a.rank() == b.rank();
  }
  Type plain(Type type) const {
    return type.is_tensor() ? b_.tensor_type(type.dtype(), type.dims()) : type;
  }
  // Keeps the dimensions of `type` that `other` has too.
  Type common(Type type, Type other) const {
    if (!type.is_tensor()) return type;
    Dims dims = type.dims();
    for (size_t i = 0; i < dims.size(); ++i) {
      if (!other || dims[i] != other.dims()[i]) dims[i] = kUnknownDim;
    }
    return b_.tensor_type(type.dtype(), dims);
  }

  // Gives the last value of each variable that `fill` assigns, and undoes the assignments.
  Assigned build_region(Block region, const std::function<void()>& fill) {
    require(depth_ < kMaxNesting, "control flow is nested deeper than ", kMaxNesting, " levels");
    const auto outside = b_.insertion_point();
    const size_t first_change = changes_.size();
    b_.insert_at_end(region);
    ++depth_;
    fill();
    --depth_;
    b_.insert_at(outside);
    Assigned assigned;
    for (; changes_.size() > first_change; changes_.pop_back()) {
      const auto [id, before] = changes_.back();
      assigned.emplace(id, get(id));
      values_[id] = before;
    }
    return assigned;
  }

  std::vector<Carried> carried_into(const Loop& loop) {
    std::vector<Carried> carried;
    for (const Id id : loop.assigned) {
      const Value initial = get(id);
      if (!initial) continue;
      const Type declared = is_filler(initial) ? loop.declared_type(id) : Type();
      carried.push_back({id, initial, plain(declared ? declared : initial.type())});
    }
    return carried;
  }

  void forget_dims(std::vector<Carried>& carried) const {
    for (Carried& variable : carried) {
      const bool is_counter = variable.type.is_tensor() && equal(variable.type.dims(), Dims{1});
      if (!is_counter) variable.type = common(variable.type, Type());
    }
  }

  // Makes each type hold the next iteration's value too, and stops carrying what never changes.
  // False if there was nothing to do.
  bool widen(std::vector<Carried>& carried, Block body, Assigned& assigned) {
    bool changed = false;
    std::vector<Carried> kept;
    for (size_t i = 0; i < carried.size(); ++i) {
      const auto [id, initial, type] = carried[i];
      const Value argument = body.arguments()[i];
      if (assigned[id] == argument) {
        changed = true;
        continue;
      }
      const Type next = assigned[id].type();
      const bool may_retype =
          is_filler(initial) || (argument.use_count() == 0 && !is_same_scalar(type, next));
      kept.push_back({id, initial,
                      alike(type, next) ? common(type, next)
                      : may_retype      ? plain(next)
                                        : type});
      changed |= kept.back().type != type;
    }
    carried = kept;
    return changed;
  }

  // The dialect itself reconciles [] with [1].
  static bool is_same_scalar(Type a, Type b) {
    return a.is_tensor() && a.dtype() == b.dtype() && element_count(a.dims()) == 1 &&
           element_count(b.dims()) == 1;
  }

  void finish_while(const Loop& loop, std::vector<Carried>& carried, Block body, Value condition,
                    Assigned& assigned) {
    for (const auto& [id, value] : assigned) {
      if (!value || get(id) || !loop.escapes(id)) continue;
      carried.push_back({id, Value(), plain(value.type())});
      b_.add_argument(body, carried.back().type);
    }
    Values operands = {loop.condition}, yielded = {condition};
    for (const auto& [id, initial, type] : carried) {
      const bool fits =
          initial && alike(initial.type(), type) && common(type, initial.type()) == type;
      operands.push_back(fits ? initial : undefined(type));
      yielded.push_back(assigned[id]);
    }
    const auto outside = b_.insertion_point();
    b_.insert_at_end(body);
    b_.create("builtin.yield", yielded);
    b_.insert_at(outside);
    const Op op = b_.create("paddle.while", operands, {}, {body});
    for (size_t i = 0; i < carried.size(); ++i) {
      set(carried[i].id, op.result(i));
      if (is_filler(operands[i + 1]) && is_filler(yielded[i + 1])) mark_filler(op.result(i));
    }
  }

  Builder& b_;
  std::unordered_map<Id, Value> values_;
  std::vector<std::pair<Id, Value>> changes_;  // Inside regions: each assignment's old value.
  std::unordered_set<oar_value*> fillers_;
  std::vector<std::pair<Value, Type>> inputs_;
  int depth_ = 0;
};

}  // namespace oarlock::sdk::paddle
