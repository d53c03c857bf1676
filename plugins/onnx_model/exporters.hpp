// How each `tensor` operator is said in ONNX.
#pragma once

#include "graph_writer.hpp"

namespace oarlock::onnx_model {

// Gives the name of the first result, or nothing if it has defined the results itself.
using Exporter = Name (*)(GraphWriter&, Op);

struct NamedExporter {
  std::string_view op;  // Without its dialect.
  Exporter exporter;
};

std::span<const NamedExporter> arithmetic_exporters();
std::span<const NamedExporter> movement_exporters();
std::span<const NamedExporter> network_exporters();
std::span<const NamedExporter> control_flow_exporters();

// Writes every operation but a final yield.
void write_block(GraphWriter& g, Block block);

inline void define_results(GraphWriter& g, Op op, const wire::Node& node) {
  for (int i = 0; i < node.outputs_size(); ++i) g.define(op.result(i), node.outputs(i));
}

// Without `allowzero`, a 0 in the shape would copy a size.
inline Name reshaped(GraphWriter& g, const Name& x, const Name& shape) {
  return g("Reshape", {x, shape}, {{"allowzero", 1}});
}

// The one element of a tensor of any rank.
inline Name scalar_of(GraphWriter& g, Value x) {
  return x.rank() == 0 ? g.name_of(x) : g("Reshape", {g.name_of(x), g.ints({})});
}

}  // namespace oarlock::onnx_model
