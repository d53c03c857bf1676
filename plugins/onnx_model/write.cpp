// From the `tensor` dialect to a file.
#include <algorithm>

#include "exporters.hpp"
#include "format.hpp"

namespace oarlock::onnx_model {
namespace {

constexpr int64_t kWrittenIrVersion = 9;

// Operators that are ONNX's under another name.
constexpr std::pair<std::string_view, const char*> kRenamed[] = {{"sub", "Sub"},
                                                                 {"div", "Div"},
                                                                 {"pow", "Pow"},
                                                                 {"equal", "Equal"},
                                                                 {"abs", "Abs"},
                                                                 {"neg", "Neg"},
                                                                 {"sign", "Sign"},
                                                                 {"floor", "Floor"},
                                                                 {"ceil", "Ceil"},
                                                                 {"round", "Round"},
                                                                 {"sqrt", "Sqrt"},
                                                                 {"exp", "Exp"},
                                                                 {"log", "Log"},
                                                                 {"sin", "Sin"},
                                                                 {"cos", "Cos"},
                                                                 {"tan", "Tan"},
                                                                 {"asin", "Asin"},
                                                                 {"acos", "Acos"},
                                                                 {"atan", "Atan"},
                                                                 {"tanh", "Tanh"},
                                                                 {"erf", "Erf"},
                                                                 {"relu", "Relu"},
                                                                 {"shape", "Shape"},
                                                                 {"tile", "Tile"},
                                                                 {"sigmoid", "Sigmoid"},
                                                                 {"broadcast", "Expand"},
                                                                 {"hard_swish", "HardSwish"},
                                                                 {"list_size", "SequenceLength"}};

// Drops those of the axes that a run leaves at size 1.
Name squeeze_in_run(GraphWriter& g, const Name& x, size_t rank, const Dims& axes) {
  Dims dropped_size = Dims::filled(rank, -1);
  for (const int64_t axis : axes) dropped_size[axis] = 1;
  const Name shape = g("Shape", {x}), stays = g("Not", {g("Equal", {shape, g.ints(dropped_size)})});
  return reshaped(g, x, g("Compress", {shape, stays}));
}

void write_output(GraphWriter& g, Op op) {
  const Value value = op.operand(0);
  const Ints squeezable = op.attr("squeeze") ? op.ints_attr("squeeze") : Ints();
  Dims dims, squeezed;
  bool rank_varies = false;
  for (const int64_t axis : all_axes(value.rank())) {
    const bool may_go = std::ranges::count(squeezable, axis) > 0;
    rank_varies |= may_go && value.dim(axis) == kUnknownDim;
    if (may_go && (value.dim(axis) == 1 || value.dim(axis) == kUnknownDim))
      squeezed.push_back(axis);
    if (!may_go || value.dim(axis) != 1) dims.push_back(value.dim(axis));
  }
  Name source = g.name_of(value);
  if (rank_varies) {
    source = squeeze_in_run(g, source, value.rank(), squeezed);
  } else if (!squeezed.empty()) {
    source = g("Squeeze", {source, g.ints(squeezed)});
  }
  g.add_output(Name(op.string_attr("name")), source, value.dtype(), dims);
}

Name write_operation(GraphWriter& g, Op op) {
  if (op.is("builtin.constant") || op.is("builtin.yield") || op.is("tensor.transpose")) return {};
  if (op.is("builtin.input")) {
    return g.add_input(Name(op.string_attr("name")), op.result().dtype(), op.result().dims());
  }
  if (op.is("builtin.output")) {
    write_output(g, op);
    return {};
  }
  if (op.is("onnx.NonMaxSuppression")) {
    return g("NonMaxSuppression", g.names_of(op.operands()),
             {{"center_point_box", op.int_attr("center_point_box")}});
  }
  const std::string_view name = op.name().starts_with("tensor.") ? op.name().substr(7) : "";
  for (const auto& [ours, theirs] : kRenamed) {
    if (ours == name) return g(theirs, g.names_of(op.operands()));
  }
  for (const auto family :
       {arithmetic_exporters, movement_exporters, network_exporters, control_flow_exporters}) {
    const auto found = std::ranges::find(family(), name, &NamedExporter::op);
    if (found != family().end()) return found->exporter(g, op);
  }
  unsupported("cannot be written as ONNX");
}

std::string unused_prefix(Block body) {
  size_t length = 0;
  for (const Op op : body.ops()) {
    if (!op.is("builtin.input") && !op.is("builtin.output")) continue;
    const std::string_view name = op.string_attr("name");
    length = std::max(length, std::min(name.size(), name.find_first_not_of('_')));
  }
  return std::string(length + 1, '_');
}

}  // namespace

void write_block(GraphWriter& g, Block block) {
  for (const Op op : block.ops()) {
    try {
      if (const Name name = write_operation(g, op); !name.empty()) g.define(op.result(), name);
    } catch (Error& error) {
      error.add_context(op.location().empty() ? cat(op.name())
                                              : cat(op.name(), " at '", op.location(), "'"));
      throw;
    }
  }
}

void write(Program program, Sink& sink) {
  google::protobuf::Arena arena;  // Frees every message, also when memory runs out.
  wire::Model& model = *google::protobuf::Arena::CreateMessage<wire::Model>(&arena);
  model.set_ir_version(kWrittenIrVersion);
  model.set_producer("oarlock");
  model.add_opsets()->set_version(kWrittenOpset);
  model.mutable_graph()->set_name("main");
  GraphWriter g(*model.mutable_graph(), unused_prefix(program.body()));
  write_block(g, program.body());
  if (model.ByteSizeLong() > INT32_MAX) unsupported("the model is larger than the limit of 2 GiB");
  sink.append(sink.path(), model.SerializeAsString());
}

}  // namespace oarlock::onnx_model
