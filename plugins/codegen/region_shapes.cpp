#include "region_shapes.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace oarlock::codegen {
namespace {

using namespace sdk;

bool is_fixed(Type type) { return type.is_tensor() && element_count(type.dims()) != kUnknownDim; }

// A truth value as another one, or as that one's opposite.
struct Truth {
  Value root;
  bool is_same = true;

  bool operator==(const Truth&) const = default;
};

// Of a bool, or of an integer that was cast from one.
std::optional<Truth> truth_of(Value value) {
  std::optional<Truth> truth;
  for (bool is_same = true;;) {
    const bool is_bool = value.dtype() == DType::kBool;
    if (is_bool) truth = Truth{value, is_same};
    const Op op = value.producer();
    if (op.is("tensor.not") && is_bool) {
      is_same = !is_same;
    } else if (!op.is("tensor.cast") &&
               !(op.is("tensor.equal") && equal(op.operand(1).known(), Dims{1}))) {
      return truth;
    }
    value = op.operand(0);
  }
}

Truth entry_of(Op branching, size_t branch) {
  const Truth condition = *truth_of(branching.operand(0));
  return {condition.root, condition.is_same == (branch == 0)};
}

// Whether a result of an `if` is used only where this branch of it was not taken.
bool is_unread_after(Value result, size_t branch) {
  const Truth other = entry_of(result.producer(), 1 - branch);
  return std::ranges::all_of(result.users(), [&](Op user) {
    for (Block block = user.block(); block != result.block(); block = block.parent().block()) {
      const Op parent = block.parent();
      if (parent.is("tensor.if") && entry_of(parent, block == parent.region(0) ? 0 : 1) == other)
        return true;
    }
    return false;
  });
}

// Builds a copy of an operation in which every loop assumes its first shapes. That is a proof by
// induction: the copy fails unless each body also yields those shapes.
class Copier {
 public:
  explicit Copier(Builder& builder) : builder_(builder) {}

  bool has_fixed_more() const { return has_fixed_more_; }

  Op copy(Op op) {
    Values operands;
    for (const Value operand : op.operands()) {
      operands.push_back(copies_.contains(operand.abi()) ? copies_[operand.abi()] : operand);
    }
    const Builder::InsertionPoint place = builder_.insertion_point();
    std::vector<Block> regions;
    for (size_t i = 0; i < op.region_count(); ++i) regions.push_back(copy_region(op, i, operands));
    if (op.is("tensor.if")) fill_placeholders(op, regions);
    builder_.insert_at(place);
    builder_.set_location(op.location());
    const Op made = create_like(op, operands, regions);
    loose_regions_.resize(loose_regions_.size() - regions.size());
    for (size_t i = 0; i < op.results().size(); ++i) copies_[op.result(i).abi()] = made.result(i);
    return made;
  }

  // After a failure, so that nothing is left that uses the program's values.
  void erase_unfinished() {
    for (; !loose_regions_.empty(); loose_regions_.pop_back()) {
      while (const Op last = loose_regions_.back().last()) builder_.erase(last);
    }
  }

 private:
  Op create_like(Op op, const Values& operands, const std::vector<Block>& regions) {
    if (op.is("builtin.constant")) return builder_.constant(op.result().constant()).producer();
    if (!op.is("builtin.fail")) return builder_.create(op.name(), operands, attrs_of(op), regions);
    std::vector<Type> types;
    for (const Value result : op.results()) types.push_back(result.type());
    return builder_.create_typed(op.name(), operands, attrs_of(op), types);
  }

  // Legacy Paddle writes a choice as two `if`s, each with an empty stand-in that is never read.
  void fill_placeholders(Op op, const std::vector<Block>& copies) {
    for (const Value result : op.results()) {
      const size_t index = result.result_index();
      for (const size_t branch : {0, 1}) {
        const Type own = copies[branch].last().operand(index).type();
        const Type other = copies[1 - branch].last().operand(index).type();
        if (own == other || !is_fixed(other) || !is_unread_after(result, branch)) continue;
        builder_.insert_before(copies[branch].last());
        builder_.set_operand(copies[branch].last(), index,
                             builder_("tensor.broadcast", {builder_.scalar(other.dtype(), 0),
                                                           builder_.ints(other.dims())}));
        has_fixed_more_ = true;
      }
    }
  }

  Block copy_region(Op op, size_t index, const Values& operands) {
    const Block region = loose_regions_.emplace_back(builder_.new_region());
    const std::span arguments = op.region(index).arguments();
    std::vector<size_t> assumed;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const bool is_open = op.is("tensor.while") && !is_fixed(arguments[i].type());
      if (is_open && is_fixed(operands[1 + i].type())) assumed.push_back(i);
      const Value model = !assumed.empty() && assumed.back() == i ? operands[1 + i] : arguments[i];
      copies_[arguments[i].abi()] = builder_.add_argument(region, model.type());
    }
    builder_.insert_at_end(region);
    for (const Op inner : op.region(index).ops()) copy(inner);
    for (const size_t i : assumed) {
      require(region.last().operand(1 + i).type() == operands[1 + i].type(), "a shape may change");
      has_fixed_more_ = true;
    }
    return region;
  }

  Builder& builder_;
  std::map<const oar_value*, Value> copies_;
  std::vector<Block> loose_regions_;
  bool has_fixed_more_ = false;
};

bool fix_shapes_in(Builder& builder, Op op) {
  Copier copier(builder);
  builder.insert_before(op);
  Op copy;
  try {
    copy = copier.copy(op);
  } catch (const Error& error) {
    if (error.code() != OAR_ERROR_INVALID) throw;
    copier.erase_unfinished();
    return false;
  }
  if (copier.has_fixed_more()) {
    builder.replace(op, Values(copy.results().begin(), copy.results().end()));
  } else {
    builder.erase(copy);
  }
  return copier.has_fixed_more();
}

}  // namespace

void fix_region_shapes(Builder& builder) {
  // What one loop gives may, once folded, fix the first shapes of the next.
  for (bool changed = true; changed;) {
    changed = false;
    for (const Op op : builder.program().body().ops()) {
      if (op.region_count() > 0) changed |= fix_shapes_in(builder, op);
    }
    if (changed) builder.run_pass("simplify");
  }
}

}  // namespace oarlock::codegen
