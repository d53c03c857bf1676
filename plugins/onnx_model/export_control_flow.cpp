// Branches, loops and lists.
#include "exporters.hpp"
#include "oarlock/onnx/dtypes.hpp"

namespace oarlock::onnx_model {
namespace {

Name branch(GraphWriter& g, Op op) {
  wire::Node& node = g.add_node("If", {scalar_of(g, op.operand(0))}, {}, op.results().size());
  for (const size_t index : {0, 1}) {
    GraphWriter inner(g, node, index == 0 ? "then_branch" : "else_branch");
    write_block(inner, op.region(index));
    for (const Value value : op.region(index).last().operands()) {
      inner.add_output(inner.name_of(value), value.type());
    }
  }
  define_results(g, op, node);
  return {};
}

Name loop(GraphWriter& g, Op op) {
  Names inputs = g.names_of(op.operands().subspan(1));
  inputs.insert(inputs.begin(), {"", scalar_of(g, op.operand(0))});
  wire::Node& node = g.add_node("Loop", inputs, {}, op.results().size());
  const Block body = op.region(0);
  GraphWriter inner(g, node, "body");
  inner.add_input("", DType::kI64, {});
  inner.add_input("", DType::kBool, {});
  for (const Value argument : body.arguments())
    g.define(argument, inner.add_input(argument.type()));
  write_block(inner, body);
  inner.add_output("", scalar_of(inner, body.last().operand(0)), DType::kBool, {});
  for (const Value value : body.last().operands().subspan(1)) {
    inner.add_output(inner.name_of(value), value.type());
  }
  define_results(g, op, node);
  return {};
}

Name list(GraphWriter& g, Op op) {
  if (!op.operands().empty()) return g("SequenceConstruct", g.names_of(op.operands()));
  return g("SequenceEmpty", {},
           {{"dtype", int64_t{onnx::element_type_of(op.type_attr("element").dtype())}}});
}

Name list_get(GraphWriter& g, Op op) {
  return g("SequenceAt", {g.name_of(op.operand(0)), scalar_of(g, op.operand(1))});
}

Name list_set(GraphWriter& g, Op op) {
  const Name old = g.name_of(op.operand(0)), x = g.name_of(op.operand(2));
  const Name size = g("SequenceLength", {old}),
             given = g.cast(scalar_of(g, op.operand(1)), DType::kI64);
  const Name index =
      g("Where", {g("Less", {given, g.scalar(DType::kI64, 0)}), g("Add", {given, size}), given});
  wire::Node& node = g.add_node("If", {g("Equal", {index, size})}, {}, 1);
  GraphWriter appends(g, node, "then_branch"), replaces(g, node, "else_branch");
  appends.add_output(appends("SequenceInsert", {old, x}), op.result().type());
  replaces.add_output(
      replaces("SequenceInsert", {replaces("SequenceErase", {old, index}), x, index}),
      op.result().type());
  return node.outputs(0);
}

Name list_concat(GraphWriter& g, Op op) {
  return g("ConcatFromSequence", g.names_of(op.operands()),
           {{"axis", op.int_attr("axis")}, {"new_axis", op.int_attr("stack")}});
}

constexpr NamedExporter kExporters[] = {{"if", branch},         {"while", loop},
                                        {"list", list},         {"list_get", list_get},
                                        {"list_set", list_set}, {"list_concat", list_concat}};

}  // namespace

std::span<const NamedExporter> control_flow_exporters() { return kExporters; }

}  // namespace oarlock::onnx_model
