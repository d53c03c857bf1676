// Operators that move elements.
#include <algorithm>

#include "exporters.hpp"

namespace oarlock::onnx_model {
namespace {

Name indices_of(GraphWriter& g, Value x) {
  return x.dtype() == DType::kI64 ? g.name_of(x) : g.cast(g.name_of(x), DType::kI64);
}

Name along_axis(GraphWriter& g, Op op, const char* op_type) {
  return g(op_type, g.names_of(op.operands()), {{"axis", op.int_attr("axis")}});
}

Name reshape(GraphWriter& g, Op op) {
  // ONNX refuses `allowzero` beside a -1, where a 0 would be an error anyway.
  const bool infers = std::ranges::count(op.operand(1).known(), -1) > 0;
  return g("Reshape", {g.name_of(op.operand(0)), indices_of(g, op.operand(1))},
           {{"allowzero", int64_t{!op.bool_attr("zero_copies") && !infers}}});
}

Name squeeze(GraphWriter& g, Op op) {
  const Name x = g.name_of(op.operand(0));
  if (op.ints_attr("axes").empty()) return x;
  return g(op.is("tensor.squeeze") ? "Squeeze" : "Unsqueeze", {x, g.ints(op.ints_attr("axes"))});
}

// The bounds are the last three operands.
Name slice_of(GraphWriter& g, Op op, const Name& x) {
  const auto bounds = op.operands().last(3);
  if (op.ints_attr("axes").empty()) return x;
  return g("Slice", {x, indices_of(g, bounds[0]), indices_of(g, bounds[1]),
                     g.ints(op.ints_attr("axes")), indices_of(g, bounds[2])});
}

// Slices the flat index of each element, and scatters to those.
Name update_slice(GraphWriter& g, Op op) {
  const Name x = g.name_of(op.operand(0)), shape = g("Shape", {x});
  const auto flat = [&](const Name& name) { return g("Reshape", {name, g.ints({-1})}); };
  const Name all = g("Range", {g.scalar(DType::kI64, 0), g("Size", {x}), g.scalar(DType::kI64, 1)});
  const Name targets = slice_of(g, op, reshaped(g, all, shape));
  const Name update = g("Expand", {g.name_of(op.operand(1)), g("Shape", {targets})});
  return reshaped(g, g("ScatterElements", {flat(x), flat(targets), flat(update)}), shape);
}

Name pad(GraphWriter& g, Op op) {
  const Name x = g.name_of(op.operand(0)), pads = indices_of(g, op.operand(1));
  const std::string_view mode = op.string_attr("mode");
  if (op.operand(0).rank() == 0) return x;
  if (mode == "constant")
    return g("Pad", {x, pads, op.operand(2) ? scalar_of(g, op.operand(2)) : ""});
  // ONNX would crop first.
  const Name zero = g.scalar(DType::kI64, 0);
  return g("Pad",
           {g("Pad", {x, g("Max", {pads, zero})}, {{"mode", mode}}), g("Min", {pads, zero})});
}

Name range(GraphWriter& g, Op op) {
  return g("Range",
           {scalar_of(g, op.operand(0)), scalar_of(g, op.operand(1)), scalar_of(g, op.operand(2))});
}

Name gather_nd(GraphWriter& g, Op op) {
  if (op.operand(1).dim(-1) == 0) unsupported("an index without entries cannot be written as ONNX");
  return g("GatherND", {g.name_of(op.operand(0)), indices_of(g, op.operand(1))});
}

Name scatter(GraphWriter& g, Op op) {
  Settings settings{{"reduction", op.string_attr("reduce")}};
  if (op.attr("axis")) settings.push_back({"axis", op.int_attr("axis")});
  return g(op.attr("axis") ? "ScatterElements" : "ScatterND",
           {g.name_of(op.operand(0)), indices_of(g, op.operand(1)), g.name_of(op.operand(2))},
           settings);
}

Name nonzero(GraphWriter& g, Op op) {
  if (op.operand(0).rank() == 0) unsupported("it cannot be written as ONNX for a scalar");
  g.define(op.result(), g("NonZero", g.names_of(op.operands())), {1, 0});
  return {};
}

constexpr NamedExporter kExporters[] = {
    {"concat", [](GraphWriter& g, Op op) { return along_axis(g, op, "Concat"); }},
    {"gather", [](GraphWriter& g, Op op) { return along_axis(g, op, "Gather"); }},
    {"gather_elements", [](GraphWriter& g, Op op) { return along_axis(g, op, "GatherElements"); }},
    {"slice", [](GraphWriter& g, Op op) { return slice_of(g, op, g.name_of(op.operand(0))); }},
    {"reshape", reshape},
    {"squeeze", squeeze},
    {"unsqueeze", squeeze},
    {"update_slice", update_slice},
    {"pad", pad},
    {"range", range},
    {"gather_nd", gather_nd},
    {"scatter_elements", scatter},
    {"scatter_nd", scatter},
    {"nonzero", nonzero}};

}  // namespace

std::span<const NamedExporter> movement_exporters() { return kExporters; }

}  // namespace oarlock::onnx_model
