// Branches, loops and sequences. Regions are in the order of their attributes' names.
#include "lowering/regions.hpp"
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

Values if_node(Node node) {
  return branch(
      node[0], [&] { return inline_region(node, 1, {}); },
      [&] { return inline_region(node, 0, {}); });
}

Turn split_yielded(std::span<const Value> yielded, size_t carried_count) {
  require(yielded.size() >= carried_count, "the body has too few outputs");
  const auto middle = yielded.begin() + static_cast<ptrdiff_t>(carried_count);
  return {{yielded.begin(), middle}, {middle, yielded.end()}};
}

Values joined(Turn turn) {
  turn.carried.insert(turn.carried.end(), turn.emitted.begin(), turn.emitted.end());
  return turn.carried;
}

Values loop_node(Node node) {
  const auto declared = node.region(0).arguments();
  require(declared.size() == node.operands().size(), "the body has ", declared.size(),
          " inputs, but needs ", node.operands().size());
  require(node[0] || node[1], "without a count and a condition it would never end");
  const int64_t step_rank = rank_of(declared[0]), condition_rank = rank_of(declared[1]);
  // Without a first condition the body's is only handed on, and does not end the loop.
  LoopHead head{node[0], node[1], {node[1] ? as_scalar(node[1]) : scalar(DType::kBool, 1)}, true};
  head.carried.insert(head.carried.end(), node.operands().begin() + 2, node.operands().end());
  Turn all = loop(head, [&](Value step, Values carried) {
    carried[0] = with_trailing_axes(carried[0], condition_rank);
    carried.insert(carried.begin(), with_trailing_axes(step, step_rank));
    Turn turn = split_yielded(inline_region(node, 0, carried), head.carried.size());
    turn.carried[0] = as_scalar(turn.carried[0]);
    if (node[1]) turn.go_on = turn.carried[0];
    return turn;
  });
  all.carried.erase(all.carried.begin());
  return joined(all);
}

Values scan(Node node) {
  if (node.opset() < 9) unsupported("the form of opset 8, with a batch axis, is not supported");
  const auto setting = [&](const char* name, size_t index) {
    const Ints all = node.ints_attr(name);
    require(all.empty() || index < all.size(), "'", name, "' is too short");
    return all.empty() ? 0 : all[index];
  };
  const int64_t count = node.int_attr("num_scan_inputs");
  require(count > 0 && count <= std::ssize(node.operands()), "num_scan_inputs cannot be ", count);
  const Turn inputs = split_yielded(node.operands(), node.operands().size() - count);
  std::vector<int64_t> axes;
  for (const Value x : inputs.emitted) {
    axes.push_back(axis_in(setting("scan_input_axes", axes.size()), rank_of(x)));
  }
  const Value length = size(inputs.emitted[0], axes[0]);
  Turn all = loop({length, {}, inputs.carried}, [&](Value step, Values arguments) {
    for (size_t i = 0; i < axes.size(); ++i) {
      const Value index = setting("scan_input_directions", i) != 0 ? length - 1 - step : step;
      arguments.push_back(gather(inputs.emitted[i], index, axes[i]));
    }
    return split_yielded(inline_region(node, 0, arguments), inputs.carried.size());
  });
  for (size_t i = 0; i < all.emitted.size(); ++i) {
    Value& y = all.emitted[i];
    if (setting("scan_output_directions", i) != 0) y = reverse(y, 0);
    y = move_axis(y, 0, setting("scan_output_axes", i));
  }
  return joined(all);
}

Value sequence_insert(Node node) {
  if (node[2]) unsupported("only appending is supported, so the position must be omitted");
  return emit("list_set", {node[0], apply("list_size", node[0]), node[1]});
}

Value concat_from_sequence(Node node) {
  require(node[0].type().is_list(), "expected a sequence, got ", node[0].type());
  const bool stack = node.bool_attr("new_axis");
  const auto rank = static_cast<int64_t>(node[0].type().element().rank()) + (stack ? 1 : 0);
  return emit("list_concat", {node[0]},
              {{"axis", axis_in(node.int_attr("axis"), rank)}, {"stack", stack}});
}

}  // namespace

void add_control_flow(Operators& ops) {
  ops.add("If", "cond {else_branch, then_branch}", if_node);
  ops.add("Loop", "M?, cond?, v_initial* {body}", loop_node);
  ops.add("Scan",
          "inputs*; num_scan_inputs: int, scan_input_axes: ints = [], scan_output_axes: ints = [], "
          "scan_input_directions: ints = [], scan_output_directions: ints = [] {body}",
          scan);
  ops.add("SequenceConstruct", "inputs*",
          [](Node node) { return emit("list", node.operands(), {{"element", node[0].type()}}); });
  ops.add("SequenceInsert", "input_sequence, tensor, position?", sequence_insert);
  ops.add_alias("SequenceAt", "input_sequence, position", "list_get");
  ops.add_alias("SequenceLength", "input_sequence", "list_size");
  ops.add("ConcatFromSequence", "input_sequence; axis: int, new_axis: int = 0",
          concat_from_sequence);
}

}  // namespace oarlock::onnx
