// For a backend that compiles whole subgraphs for fixed shapes.
//
//   registrar.add_op(subgraph_op("npu.subgraph"));
//   registrar.add_pass({.name = "npu-partition", .stage = OAR_STAGE_BACKEND, .backend = "npu",
//                       .flags = OAR_PASS_REQUIRED,
//                       .run = [](Builder& b) { partition(b, "npu.subgraph", npu_supports); }});
//
// Its kernel for that operator then compiles `op.region(0)`. The region's arguments are the
// operation's operands, its constants are its own, and it yields the operation's results.
#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::sdk {

// Asked only about pure operations without regions, on tensors whose shapes are all known.
using Supports = std::function<bool(Op)>;

inline OpDef subgraph_op(std::string_view name) {
  return {.name = name,
          .signature = "inputs* -> outputs* {body}",
          .doc = "Operations that the backend compiles together.",
          .traits = kPure | kCompiledRegions,
          .shape_rule = [](ShapeQuery& query) {
            const Block body = query.op().region(0);
            const auto arguments = body.arguments();
            require(body.last().is("builtin.yield") && arguments.size() == query.operand_count(),
                    "its region must take each operand, and yield");
            for (size_t i = 0; i < arguments.size(); ++i) {
              const Tensor given = query.operand(i);
              require(
                  given.dtype() == arguments[i].dtype() && equal(given.dims(), arguments[i].dims()),
                  "its region takes ", arguments[i].type(), ", not ", given);
            }
            size_t index = 0;
            for (const Value result : body.last().operands()) {
              query.set_result(index++, result.dtype(), result.dims());
            }
          }};
}

namespace detail {

// Gives each operation of a block the earliest stage that its operands allow. Even stages stay, and
// each odd one becomes a subgraph, so there are as few as the dependencies permit and no cycle.
class Partition {
 public:
  Partition(Builder& builder, std::string_view name, const Supports& supports)
      : b_(builder), name_(name), supports_(supports) {}

  void run(Block block) {
    std::vector<Op> ops = block.ops();
    const Op yield = block.last().is("builtin.yield") ? block.last() : Op();
    if (yield) ops.pop_back();
    for (const Op op : ops) assign_stage(op);
    for (auto op = ops.rbegin(); op != ops.rend(); ++op) join_user(*op);
    std::map<size_t, std::vector<Op>> stages;
    for (const Op op : ops) stages[stage_[op.abi()]].push_back(op);
    for (const auto& [stage, members] : stages) {
      b_.insert_at({block, yield});
      if (stage % 2 == 1) {
        outline(members, stage);
      } else {
        for (const Op op : members) b_.move_here(op);
      }
    }
    for (const Op op : block.ops()) {
      for (size_t i = 0; i < op.region_count() && !op.has_trait(kCompiledRegions); ++i) {
        Partition(b_, name_, supports_).run(op.region(i));
      }
    }
  }

 private:
  static bool is_fixed(Value value) {
    return !value ||
           (value.type().is_tensor() && std::ranges::count(value.dims(), kUnknownDim) == 0);
  }

  bool is_taken(Op op) const {
    return op.has_trait(kPure) && op.region_count() == 0 && !op.name().starts_with("builtin.") &&
           std::ranges::all_of(op.operands(), is_fixed) &&
           std::ranges::all_of(op.results(), is_fixed) && supports_(op);
  }

  size_t stage_of(Op op) const {
    const auto found = stage_.find(op.abi());
    return found == stage_.end() ? 0 : found->second;
  }

  // Of what the operation, or anything in its regions, uses.
  size_t latest_stage_used(Op op) const {
    size_t latest = 0;
    for (const Value operand : op.operands())
      latest = std::max(latest, stage_of(operand.producer()));
    for (size_t i = 0; i < op.region_count(); ++i) {
      for (const Op inner : op.region(i).ops()) latest = std::max(latest, latest_stage_used(inner));
    }
    return latest;
  }

  void assign_stage(Op op) {
    // Inputs, outputs and effects keep their order. Inputs have none to wait for.
    const bool is_ordered =
        !op.is("builtin.input") && (!op.has_trait(kPure) || op.region_count() > 0);
    size_t stage = std::max(latest_stage_used(op), is_ordered ? last_ordered_ : 0);
    if ((stage % 2 == 1) != is_taken(op)) ++stage;
    if (is_ordered) last_ordered_ = stage;
    stage_[op.abi()] = stage;
    const auto is_weight = [&](Value operand) {
      return !operand || operand.is_constant() ||
             from_constants_.contains(operand.producer().abi());
    };
    if (stage == 1 && std::ranges::all_of(op.operands(), is_weight))
      from_constants_.insert(op.abi());
  }

  // What prepares a weight, such as its dequantisation, belongs with the layer that uses it.
  void join_user(Op op) {
    const Op user = op.results().size() == 1 ? op.result().only_user() : Op();
    if (stage_of(user) % 2 == 1 && from_constants_.contains(op.abi())) {
      stage_[op.abi()] = stage_of(user);
    }
  }

  void outline(const std::vector<Op>& members, size_t stage) {
    const Builder::InsertionPoint outside = b_.insertion_point();
    const Block body = b_.new_region();
    b_.insert_at_end(body);
    Values inputs, outputs, yielded;
    std::unordered_map<oar_value*, Value> inner{{nullptr, {}}};
    for (const Op op : members) {
      b_.set_location(op.location());
      Values operands;
      for (const Value operand : op.operands()) {
        const auto [copy, is_new] = inner.try_emplace(operand.abi());
        if (is_new && operand.is_constant()) {
          copy->second = b_.constant(operand.constant());
        } else if (is_new) {
          copy->second = b_.add_argument(body, inputs.emplace_back(operand).type());
        }
        operands.push_back(copy->second);
      }
      const Op copy = b_.create(op.name(), operands, attrs_of(op));
      for (const Value result : op.results()) {
        inner[result.abi()] = copy.result(result.result_index());
        if (std::ranges::any_of(result.users(), [&](Op user) { return stage_of(user) != stage; })) {
          yielded.push_back(inner[outputs.emplace_back(result).abi()]);
        }
      }
    }
    b_.create("builtin.yield", yielded);
    b_.insert_at(outside);
    const Op subgraph = b_.create(name_, inputs, {}, {body});
    for (size_t i = 0; i < outputs.size(); ++i) b_.replace_uses(outputs[i], subgraph.result(i));
    for (auto op = members.rbegin(); op != members.rend(); ++op) b_.erase(*op);
  }

  Builder& b_;
  std::string_view name_;
  const Supports& supports_;
  std::unordered_map<oar_op*, size_t> stage_;
  std::unordered_set<oar_op*> from_constants_;
  size_t last_ordered_ = 0;
};

inline void append_key(std::string& key, Attr attr) {
  const oar_attr_info& info = *host->ir->attr_info(attr.abi());
  key += cat(info.kind, ":", info.count, ":");
  if (info.kind == OAR_ATTR_TYPE) {
    key += attr.as_type().text();
  } else if (info.kind == OAR_ATTR_ARRAY || info.kind == OAR_ATTR_DIALECT) {
    for (const Attr part : std::span(static_cast<const Attr*>(info.data), info.count)) {
      append_key(key, part);
    }
  } else if (info.count > 0) {
    const size_t item_bytes = info.kind == OAR_ATTR_STRING ? 1 : 8;
    key.append(static_cast<const char*>(info.data), info.count * item_bytes);
  }
}

}  // namespace detail

// Moves what the backend supports into as few operations `name` as it can, in loops and branches
// too.
inline void partition(Builder& builder, std::string_view name, const Supports& supports) {
  detail::Partition(builder, name, supports).run(builder.program().body());
}

// All that a subgraph computes, for a blob's key: its operators, attributes, types and weights. The
// names of layers are left out, so equal subgraphs share a blob.
inline std::string subgraph_key(Block body) {
  std::string key;
  std::unordered_map<oar_value*, size_t> numbers{{nullptr, 0}};
  const auto define = [&](std::span<const Value> values) {
    for (const Value value : values) {
      numbers.emplace(value.abi(), numbers.size());
      key += cat(value.type(), ";");
      const Tensor elements = value.constant().tensor();
      if (elements && elements.bytes() > 0) key.append(elements.data<char>(), elements.bytes());
    }
  };
  define(body.arguments());
  for (const Op op : body.ops()) {
    require(op.region_count() == 0, op.name(), " has regions, which a subgraph's key leaves out");
    key += cat("\n", op.name(), "(");
    for (const Value operand : op.operands()) key += cat(numbers.at(operand.abi()), ",");
    for (const oar_named_attr& attr : op.attrs()) {
      key += cat(" ", from_abi(attr.name), "=");
      detail::append_key(key, attr.value);
    }
    define(op.results());
  }
  return key;
}

}  // namespace oarlock::sdk
