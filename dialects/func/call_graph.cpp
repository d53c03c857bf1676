#include "call_graph.hpp"

#include <algorithm>

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::func {
namespace {

// With the limit on nested regions, this bounds the recursion here and in the inliner.
constexpr size_t kMaxCallDepth = 64;

// Unknown dimensions suit any size. The shape rules of the inlined operations have the last word.
bool suits(Type given, Type declared) {
  if (!given.is_tensor() || !declared.is_tensor()) return given == declared;
  return given.dtype() == declared.dtype() &&
         std::ranges::equal(given.dims(), declared.dims(), [](int64_t a, int64_t b) {
           return a == b || a == kUnknownDim || b == kUnknownDim;
         });
}

void check_values(std::span<const Value> given, std::span<const Value> declared,
                  std::string_view name, const char* what) {
  require(given.size() == declared.size(), "the function '", name, "' has ", declared.size(), " ",
          what, "s, not ", given.size());
  for (size_t i = 0; i < given.size(); ++i) {
    require(suits(given[i].type(), declared[i].type()), what, " ", i, " of the function '", name,
            "' is ", declared[i].type(), ", not ", given[i].type());
  }
}

}  // namespace

void CallGraph::find_functions(Block body) {
  for (Op op = body.first(); op; op = op.next()) {
    const Role role = role_of(op);
    if (role.kind != OAR_INLINE_FUNCTION) continue;
    require(op.region_count() == 1 && op.has_trait(OAR_TRAIT_ISOLATED) && op.results().empty(),
            "a function is isolated, and has one region and no result");
    require(functions_.emplace(role.name, Function{op}).second, "the function '", role.name,
            "' is defined twice");
  }
}

CallGraph::Role CallGraph::role_of(Op op) {
  latest_ = op;
  const std::string_view dialect = op.name().substr(0, op.name().find('.'));
  const auto [entry, is_new] = interfaces_.try_emplace(dialect);
  if (is_new) {
    entry->second = find_interface<oar_inliner>(std::string(dialect).c_str(), OAR_INLINER_INTERFACE,
                                                OAR_INLINER_MAJOR);
  }
  const oar_inliner* inliner = entry->second;
  Role role;
  if (!inliner || !OAR_HAS_FIELD(oar_inliner, inliner, classify) || !inliner->classify) return role;
  const oar_attr* name = nullptr;
  check(inliner->classify(inliner->data, op.abi(), &role.kind, &name));
  if (role.kind == OAR_INLINE_FUNCTION || role.kind == OAR_INLINE_CALL)
    role.name = Attr(name).as_string();
  return role;
}

const CallGraph::Function& CallGraph::callee(Op call, std::string_view name) {
  latest_ = call;
  const auto found = functions_.find(name);
  require(found != functions_.end(), "there is no function '", name, "'");
  const Block body = found->second.op.region(0);
  check_values(call.operands(), body.arguments(), name, "argument");
  check_values(call.results(), body.last().operands(), name, "result");
  Function& function = found->second;
  if (auto caller = std::ranges::find(being_measured_, name); caller != being_measured_.end()) {
    std::string cycle;
    for (; caller != being_measured_.end(); ++caller) cycle += cat(*caller, " -> ");
    unsupported("the function '", name, "' is recursive (", cycle, name,
                "), and cannot be inlined; use a loop");
  }
  if (being_measured_.size() + std::max<size_t>(function.depth, 1) > kMaxCallDepth)
    unsupported("calls nest deeper than the limit of ", kMaxCallDepth, " at '", name, "'");
  if (!function.is_measured) {
    being_measured_.push_back(name);
    function.depth = 1;
    measure(body, function);
    function.is_measured = true;
    being_measured_.pop_back();
  }
  return function;
}

void CallGraph::measure(Block block, Function& function) {
  for (Op op = block.first(); op; op = op.next()) {
    ++function.inlined_size;
    const Role role = role_of(op);
    function.is_pinned |= role.kind == OAR_INLINE_PINNED;
    if (role.kind == OAR_INLINE_CALL) {
      const Function& inner = callee(op, role.name);
      function.depth = std::max(function.depth, inner.depth + 1);
      if (!inner.is_pinned) function.inlined_size += inner.inlined_size;
    }
    for (size_t i = 0; i < op.region_count(); ++i) measure(op.region(i), function);
  }
}

}  // namespace oarlock::func
