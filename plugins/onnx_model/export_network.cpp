// Matrices, normalisations and images. ONNX's images are channels-first.
#include <algorithm>
#include <cmath>

#include "exporters.hpp"

namespace oarlock::onnx_model {
namespace {

Name image_of(GraphWriter& g, Value x) {
  return g.name_of(x, moving_axis(x.rank(), x.rank() - 1, 1));
}

Name define_image(GraphWriter& g, Op op, const Name& image) {
  const size_t rank = op.result().rank();
  g.define(op.result(), image, moving_axis(rank, 1, rank - 1));
  return {};
}

Name matrix_of(GraphWriter& g, Value x, bool transposed) {
  return transposed ? g.name_of(x, moving_axis(x.rank(), x.rank() - 1, x.rank() - 2))
                    : g.name_of(x);
}

Name matmul(GraphWriter& g, Op op) {
  return g("MatMul", {matrix_of(g, op.operand(0), op.bool_attr("transpose_a")),
                      matrix_of(g, op.operand(1), op.bool_attr("transpose_b"))});
}

Name attention(GraphWriter& g, Op op) {
  Name scores = g("MatMul", {g.name_of(op.operand(0)), matrix_of(g, op.operand(1), true)});
  scores = g("Mul", {scores, g.scalar(op.result().dtype(), op.float_attr("scale"))});
  if (op.operand(3)) scores = g("Add", {scores, g.name_of(op.operand(3))});
  return g("MatMul", {g("Softmax", {scores}), g.name_of(op.operand(2))});
}

Name softmax(GraphWriter& g, Op op) {
  return g(op.bool_attr("log") ? "LogSoftmax" : "Softmax", g.names_of(op.operands()),
           {{"axis", op.int_attr("axis")}});
}

Name layer_norm(GraphWriter& g, Op op) {
  Names x = g.names_of(op.operands());
  const int64_t axis = op.int_attr("axis");
  if (x[1].empty()) {
    x[1] = g("Expand", {g.scalar(op.result().dtype(), 1), g("Shape", {x[0]}, {{"start", axis}})});
  }
  return g("LayerNormalization", x, {{"axis", axis}, {"epsilon", op.float_attr("epsilon")}});
}

// ONNX has changed the meaning of GroupNormalization, so each group becomes a channel instead.
Name group_norm(GraphWriter& g, Op op) {
  const Name x = image_of(g, op.operand(0));
  const int64_t groups = op.int_attr("groups");
  const auto filled = [&](double value) {
    return g("Expand", {g.scalar(op.result().dtype(), value), g.ints({groups})});
  };
  // A -1 could not be resolved in an empty batch.
  const Name sample_size = g("ReduceProd", {g("Shape", {x}, {{"start", 1}})});
  const Name group_size = g("Div", {sample_size, g.ints({groups})});
  const Name batch = g("Shape", {x}, {{"end", 1}});
  const Name grouped = g("Concat", {batch, g.ints({groups}), group_size}, {{"axis", 0}});
  Name y = g("InstanceNormalization", {reshaped(g, x, grouped), filled(1), filled(0)},
             {{"epsilon", op.float_attr("epsilon")}});
  y = reshaped(g, y, g("Shape", {x}));
  Dims per_channel = Dims::filled(op.result().rank() - 1, 1);
  per_channel[0] = -1;
  for (const size_t index : {1, 2}) {
    if (!op.operand(index)) continue;
    y = g(index == 1 ? "Mul" : "Add",
          {y, g("Reshape", {g.name_of(op.operand(index)), g.ints(per_channel)})});
  }
  return define_image(g, op, y);
}

Settings window_of(Op op) {
  return {{"strides", op.ints_attr("strides")},
          {"dilations", op.ints_attr("dilations")},
          op.bool_attr("same") ? Setting{"auto_pad", "SAME_UPPER"}
                               : Setting{"pads", op.ints_attr("pads")}};
}

Name conv(GraphWriter& g, Op op) {
  Settings settings = window_of(op);
  settings.push_back({"group", op.int_attr("groups")});
  return define_image(
      g, op,
      g("Conv", {image_of(g, op.operand(0)), image_of(g, op.operand(1)), g.name_of(op.operand(2))},
        settings));
}

// From [C_out, kernel..., C_in / groups] to [C_in, C_out / groups, kernel...].
Name transposed_filter(GraphWriter& g, Value filter, int64_t groups) {
  const size_t rank = filter.rank();
  if (groups == 1) return g.name_of(filter, moving_axis(rank, rank - 1, 0));
  Dims grouped = filter.dims();
  grouped[0] /= groups;
  Dims merged = grouped;
  merged.insert(0, groups * filter.dim(-1));
  merged.pop_back();
  grouped.insert(0, groups);
  const Name split = reshaped(g, g.name_of(filter), g.ints(grouped));
  return reshaped(g, g.transpose(split, moving_axis(rank + 1, rank, 1)), g.ints(merged));
}

Name conv_transpose(GraphWriter& g, Op op) {
  const Value filter = op.operand(1);
  if (element_count(filter.dims()) == kUnknownDim) unsupported("the filter's shape must be fixed");
  const Ints strides = op.ints_attr("strides"), dilations = op.ints_attr("dilations");
  Dims pads = op.ints_attr("pads"), extra = op.ints_attr("output_padding");
  for (size_t axis = 0; op.bool_attr("same") && axis < strides.size(); ++axis) {
    const int64_t total = (filter.dims()[axis + 1] - 1) * dilations[axis] + 1 - strides[axis];
    pads[axis] = std::max<int64_t>(total, 0) / 2;
    pads[strides.size() + axis] = std::max<int64_t>(total, 0) - pads[axis];
    extra[axis] = std::max<int64_t>(-total, 0);
  }
  const int64_t groups = op.int_attr("groups");
  return define_image(g, op,
                      g("ConvTranspose",
                        {image_of(g, op.operand(0)), transposed_filter(g, filter, groups),
                         g.name_of(op.operand(2))},
                        {{"strides", strides},
                         {"dilations", dilations},
                         {"pads", pads},
                         {"output_padding", extra},
                         {"group", groups}}));
}

Name pool(GraphWriter& g, Op op) {
  const Ints kernel = op.ints_attr("kernel");
  const bool rounds_up = op.bool_attr("ceil") && !op.bool_attr("same");
  for (size_t axis = 0; rounds_up && axis < kernel.size(); ++axis) {
    const int64_t extent = (kernel[axis] - 1) * op.ints_attr("dilations")[axis] + 1;
    if (op.ints_attr("pads")[kernel.size() + axis] + op.ints_attr("strides")[axis] > extent) {
      unsupported("its last window may start beyond the image, and ONNX would drop that");
    }
  }
  if (op.bool_attr("same") && std::ranges::max(op.ints_attr("dilations")) > 1) {
    unsupported("ONNX Runtime pads a dilated window wrongly if the padding is automatic");
  }
  const bool is_max = op.string_attr("kind") == "max";
  Settings settings = window_of(op);
  settings.insert(settings.end(), {{"kernel_shape", kernel}, {"ceil_mode", int64_t{rounds_up}}});
  if (!is_max) settings.push_back({"count_include_pad", op.int_attr("count_padding")});
  return define_image(
      g, op, g(is_max ? "MaxPool" : "AveragePool", {image_of(g, op.operand(0))}, settings));
}

// Along the last axis of x, through a mask of which input cell is in which output cell.
Name adaptive_pool_axis(GraphWriter& g, Op op, const Name& x, const Name& output) {
  const Name zero = g.scalar(DType::kI64, 0), one = g.scalar(DType::kI64, 1);
  const Name input = g("Gather", {g("Shape", {x}), g.scalar(DType::kI64, -1)});
  const Name begins = g("Mul", {g("Range", {zero, output, one}), input});
  const Name cells =
      g("Unsqueeze", {g("Mul", {g("Range", {zero, input, one}), output}), g.ints({1})});
  const Name covers = g("And", {g("Less", {begins, g("Add", {cells, output})}),
                                g("Less", {cells, g("Add", {begins, input})})});
  const DType dtype = op.result().dtype();
  if (op.string_attr("kind") == "max") {
    const Name masked =
        g("Where", {covers, g("Unsqueeze", {x, g.ints({-1})}), g.scalar(dtype, -INFINITY)});
    return g("ReduceMax", {masked, g.ints({-2})}, {{"keepdims", 0}});
  }
  const Name weights = g.cast(covers, dtype);
  return g("Div", {g("MatMul", {x, weights}), g("ReduceSum", {weights, g.ints({0})})});
}

Name adaptive_pool(GraphWriter& g, Op op) {
  const size_t rank = op.result().rank();
  Name x = image_of(g, op.operand(0));
  for (size_t axis = 0; axis + 2 < rank; ++axis) {
    const Name output =
        g("Gather", {g.name_of(op.operand(1)), g.scalar(DType::kI64, static_cast<double>(axis))});
    x = adaptive_pool_axis(g, op, g.transpose(x, moving_axis(rank, 2, rank - 1)), output);
  }
  return define_image(g, op, x);
}

Name resize(GraphWriter& g, Op op) {
  const Name x = image_of(g, op.operand(0));
  Name scales, sizes;
  if (op.operand(1)) {
    if (!op.floats_attr("scales").empty()) unsupported("ONNX takes a size or scales, but not both");
    sizes = g("Concat", {g("Shape", {x}, {{"end", 2}}), g.name_of(op.operand(1))}, {{"axis", 0}});
  } else {
    std::vector<float> all{1, 1};
    for (const double scale : op.floats_attr("scales")) all.push_back(static_cast<float>(scale));
    scales = g.floats(all);
  }
  const std::string_view coordinates = op.string_attr("coordinates");
  return define_image(
      g, op,
      g("Resize", {x, "", scales, sizes},
        {{"mode", op.string_attr("kind")},
         {"coordinate_transformation_mode",
          coordinates == "half_pixel" ? "pytorch_half_pixel" : coordinates},
         {"nearest_mode", op.string_attr("rounding") == "floor" ? "floor" : "round_prefer_ceil"}}));
}

Name grid_sample(GraphWriter& g, Op op) {
  return define_image(g, op,
                      g("GridSample", {image_of(g, op.operand(0)), g.name_of(op.operand(1))},
                        {{"mode", op.string_attr("kind")},
                         {"padding_mode", op.string_attr("padding")},
                         {"align_corners", op.int_attr("align_corners")}}));
}

Name rnn(GraphWriter& g, Op op) {
  const std::string_view cell = op.string_attr("cell");
  const int64_t hidden = op.operand(2).dim(1);
  if (hidden == kUnknownDim) unsupported("the hidden size must be fixed");
  // ONNX's gates are i, o, f, g and z, r, n.
  const Dims order = cell == "lstm" ? Dims{0, 3, 1, 2} : cell == "gru" ? Dims{1, 0, 2} : Dims{0};
  const auto one_direction = [&](const Name& x) {
    return x.empty() ? x : g("Unsqueeze", {x, g.ints({0})});
  };
  const auto gates = [&](Value x) {
    if (!x)
      return g("Expand", {g.scalar(op.result().dtype(), 0), g.ints({std::ssize(order) * hidden})});
    Names parts;
    for (const int64_t gate : order) {
      parts.push_back(
          g("Slice", {g.name_of(x), g.ints({gate * hidden}), g.ints({(gate + 1) * hidden})}));
    }
    return g("Concat", parts, {{"axis", 0}});
  };
  const Names inputs{
      g.name_of(op.operand(0)),
      one_direction(gates(op.operand(1))),
      one_direction(gates(op.operand(2))),
      one_direction(g("Concat", {gates(op.operand(3)), gates(op.operand(4))}, {{"axis", 0}})),
      op.operand(7) ? g.cast(g.name_of(op.operand(7)), DType::kI32) : "",
      one_direction(g.name_of(op.operand(5))),
      cell == "lstm" ? one_direction(g.name_of(op.operand(6))) : ""};
  Settings settings{{"hidden_size", hidden},
                    {"direction", op.bool_attr("reverse") ? "reverse" : "forward"}};
  if (cell == "gru") settings.push_back({"linear_before_reset", 1});
  wire::Node& node = g.add_node(cell == "lstm"  ? "LSTM"
                                : cell == "gru" ? "GRU"
                                                : "RNN",
                                inputs, settings, cell == "lstm" ? 3 : 2);
  if (cell == "relu") {
    wire::Attribute& activations = *node.add_attributes();
    activations.set_name("activations");
    activations.set_kind(wire::Attribute::TEXTS);
    activations.add_texts("Relu");
  }
  for (int i = 0; i < node.outputs_size(); ++i) {
    g.define(op.result(i), g("Squeeze", {node.outputs(i), g.ints({i == 0 ? 1 : 0})}));
  }
  if (cell != "lstm" && op.result(2).use_count() > 0) {
    const Name shape = g("Shape", {g.name_of(op.result(1))});
    g.define(op.result(2), g("Expand", {g.scalar(op.result().dtype(), 0), shape}));
  }
  return {};
}

constexpr NamedExporter kExporters[] = {{"matmul", matmul},
                                        {"attention", attention},
                                        {"softmax", softmax},
                                        {"layer_norm", layer_norm},
                                        {"group_norm", group_norm},
                                        {"conv", conv},
                                        {"conv_transpose", conv_transpose},
                                        {"pool", pool},
                                        {"adaptive_pool", adaptive_pool},
                                        {"resize", resize},
                                        {"grid_sample", grid_sample},
                                        {"rnn", rnn}};

}  // namespace

std::span<const NamedExporter> network_exporters() { return kExporters; }

}  // namespace oarlock::onnx_model
