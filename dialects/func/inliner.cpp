#include "inliner.hpp"

#include <unordered_set>

#include "call_graph.hpp"

namespace oarlock::func {
namespace {

// Each copy of an operation has a location of its own, which joins those of all its callers.
constexpr size_t kLongestLocation = 512;

class Inliner {
 public:
  explicit Inliner(Builder& builder) : b_(builder) {}

  void run() {
    survey();
    const int64_t limit = b_.options()[kLimitOption].as_int();
    if (added_operations_ > static_cast<double>(limit)) {
      unsupported("inlining would make ", added_operations_, " operations; the option ",
                  kLimitOption, " allows ", limit);
    }
    for (const auto& [call, function] : calls_) {
      b_.insert_before(call);
      b_.replace(call, expand(function, call.operands(), std::string(call.location())));
    }
    for (const auto& [name, function] : graph_.functions()) {
      if (!kept_.contains(name)) b_.erase(function.op);
    }
  }

 private:
  // From a function's values to those of one copy of it.
  using Copies = std::unordered_map<const oar_value*, Value>;

  void survey() {
    try {
      graph_.find_functions(b_.program().body());
      find_calls(b_.program().body());
    } catch (Error& error) {
      // To a pattern's error the host adds the operation, with its layer and its place in a text.
      b_.apply_patterns([&](Builder& /*b*/, Op op) {
        if (op == graph_.latest()) throw Error(error.release());
      });
      throw;
    }
  }

  // Those in the program itself, and in the pinned functions that it reaches.
  void find_calls(Block block) {
    for (Op op = block.first(); op; op = op.next()) {
      const CallGraph::Role role = graph_.role_of(op);
      if (role.kind == OAR_INLINE_FUNCTION) {
        require(!block.parent(), "the function '", role.name, "' is inside a region");
        continue;
      }
      for (size_t i = 0; i < op.region_count(); ++i) find_calls(op.region(i));
      if (role.kind != OAR_INLINE_CALL) continue;
      const CallGraph::Function& function = graph_.callee(op, role.name);
      if (!function.is_pinned) {
        calls_.emplace_back(op, function.op);
        added_operations_ += function.inlined_size;
      }
      find_pinned(function, role.name);
    }
  }

  void find_pinned(const CallGraph::Function& function, std::string_view name) {
    if (!visited_.insert(name).second) return;
    if (!function.is_pinned) return find_pinned(function.op.region(0));
    kept_.insert(name);
    find_calls(function.op.region(0));
  }

  void find_pinned(Block block) {
    for (Op op = block.first(); op; op = op.next()) {
      const CallGraph::Role role = graph_.role_of(op);
      require(role.kind != OAR_INLINE_FUNCTION, "the function '", role.name,
              "' is inside a region");
      if (role.kind == OAR_INLINE_CALL) find_pinned(graph_.callee(op, role.name), role.name);
      for (size_t i = 0; i < op.region_count(); ++i) find_pinned(op.region(i));
    }
  }

  // Copies a function's operations to the insertion point, and gives what it yields.
  Values expand(Op function, std::span<const Value> arguments, const std::string& caller) {
    const Block body = function.region(0);
    Copies copies;
    for (size_t i = 0; i < arguments.size(); ++i) copies[body.arguments()[i].abi()] = arguments[i];
    for (Op op = body.first(); op != body.last(); op = op.next()) copy(op, copies, caller);
    return operands_in(copies, body.last());
  }

  void copy(Op op, Copies& copies, const std::string& caller) {
    std::string location = caller;
    if (!caller.empty() && !op.location().empty()) location += '/';
    location += op.location();
    if (location.size() > kLongestLocation) location.erase(0, location.size() - kLongestLocation);
    const Values results = copy_as(op, copies, caller, location);
    for (size_t i = 0; i < results.size(); ++i) copies[op.result(i).abi()] = results[i];
  }

  Values copy_as(Op op, Copies& copies, const std::string& caller, const std::string& location) {
    const Values operands = operands_in(copies, op);
    if (const CallGraph::Role role = graph_.role_of(op); role.kind == OAR_INLINE_CALL) {
      const CallGraph::Function& inner = graph_.functions().at(role.name);
      if (!inner.is_pinned) return expand(inner.op, operands, location);
    }
    std::vector<Block> regions;
    for (size_t i = 0; i < op.region_count(); ++i)
      regions.push_back(copy_region(op.region(i), copies, caller));
    b_.set_location(location);
    if (op.is("builtin.constant") && op.result().is_constant())
      return {b_.constant(op.result().constant())};
    std::vector<Type> types;
    for (const Value result : op.results()) types.push_back(result.type());
    const Op made = b_.create_typed(op.name(), operands, attrs_of(op), types, regions);
    return {made.results().begin(), made.results().end()};
  }

  Block copy_region(Block region, Copies& copies, const std::string& caller) {
    const Block made = b_.new_region();
    for (const Value argument : region.arguments())
      copies[argument.abi()] = b_.add_argument(made, argument.type());
    const Builder::InsertionPoint outside = b_.insertion_point();
    b_.insert_at_end(made);
    for (Op op = region.first(); op; op = op.next()) copy(op, copies, caller);
    b_.insert_at(outside);
    return made;
  }

  static Values operands_in(const Copies& copies, Op op) {
    Values operands;
    for (const Value operand : op.operands())
      operands.push_back(operand ? copies.at(operand.abi()) : Value());
    return operands;
  }

  Builder& b_;
  CallGraph graph_;
  std::vector<std::pair<Op, Op>> calls_;  // Each with its function.
  double added_operations_ = 0;
  std::unordered_set<std::string_view> visited_;
  std::unordered_set<std::string_view> kept_;
};

}  // namespace

void inline_calls(Builder& b) { Inliner(b).run(); }

}  // namespace oarlock::func
