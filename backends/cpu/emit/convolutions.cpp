// Chains and plain convolutions. Weights go in as they are, and are packed where the code runs.
#include <algorithm>

#include "conv_ops/kernels.hpp"
#include "emit/emit.hpp"

namespace oarlock::cpu {
namespace {

using namespace conv;

struct AlgorithmText {
  char name[16];
  char maker[28];
  char file[28];
};

// In the order of `all_algorithms`.
constexpr AlgorithmText kAlgorithms[] = {
    {"subpixel", "make_subpixel_layer", "conv/subpixel_layer.cpp"},
    {"transposed", "make_transposed_layer", "conv/transposed_layer.cpp"},
    {"depthwise_3_1", "make_sliding_layer<3, 1>", "micro/depthwise_3_1.cpp"},
    {"depthwise_5_1", "make_sliding_layer<5, 1>", "micro/depthwise_5_1.cpp"},
    {"depthwise_3_2", "make_sliding_layer<3, 2>", "micro/depthwise_3_2.cpp"},
    {"depthwise_5_2", "make_sliding_layer<5, 2>", "micro/depthwise_5_2.cpp"},
    {"depthwise_7_1", "make_sliding_layer<7, 1>", "micro/depthwise_7_1.cpp"},
    {"depthwise", "make_depthwise_layer", "conv/depthwise_layer.cpp"},
    {"narrow", "make_narrow_layer", "conv/narrow_layer.cpp"},
    {"fourier", "make_fourier_layer", "conv/fourier_layer.cpp"},
    {"winograd", "make_winograd_layer", "conv/winograd_layer.cpp"},
    {"grouped", "make_grouped_layer", "conv/grouped_layer.cpp"},
    {"stem", "make_stem_layer", "conv/stem_layer.cpp"},
};

constexpr char kActivations[][16] = {"kNone", "kClamp", "kHardSwish", "kHardSigmoid", "kSigmoid",
                                     "kSilu", "kTanh",  "kGelu",      "kGeluTanh",    "kPrelu"};
constexpr char kResiduals[][20] = {"kNone", "kBeforeActivation", "kLast"};

constexpr std::string_view kNewLine = "\n        ";

std::string floats(sdk::EmitQuery& query, const float* data, int64_t count) {
  return data ? query.constant(data, count * sizeof(float)) : "nullptr";
}

std::string window_text(const Window& window) {
  const Window usual;
  Fields fields;
  fields.add_unless(usual.kernel, "kernel", window.kernel);
  fields.add_unless(usual.stride, "stride", window.stride);
  fields.add_unless(usual.dilation, "dilation", window.dilation);
  fields.add_unless(usual.pad_start, "pad_start", window.pad_start);
  fields.add_unless(usual.pad_end, "pad_end", window.pad_end);
  fields.add_unless(usual.output_padding, "output_padding", window.output_padding);
  fields.add_unless(usual.same, "same", window.same);
  fields.add_unless(usual.transposed, "transposed", window.transposed);
  return fields.text();
}

std::string epilogue_text(sdk::EmitQuery& query, const Epilogue& epilogue, int64_t channels) {
  const Epilogue usual;
  Fields fields;
  if (epilogue.activation != usual.activation) {
    fields.add("activation",
               cat("cpu::Activation::", kActivations[static_cast<size_t>(epilogue.activation)]));
  }
  if (epilogue.residual != usual.residual) {
    fields.add("residual",
               cat("cpu::Residual::", kResiduals[static_cast<size_t>(epilogue.residual)]));
  }
  fields.add_unless(usual.low, "low", epilogue.low);
  fields.add_unless(usual.high, "high", epilogue.high);
  fields.add_unless(usual.slope, "slope", epilogue.slope);
  fields.add_unless(usual.offset, "offset", epilogue.offset);
  fields.add_unless(usual.shift, "shift", epilogue.shift);
  if (epilogue.slopes) fields.add("slopes", floats(query, epilogue.slopes, channels));
  if (epilogue.scales) fields.add("scales", floats(query, epilogue.scales, channels));
  if (epilogue.shifts) fields.add("shifts", floats(query, epilogue.shifts, channels));
  return fields.text();
}

// Names the algorithm that the layer has here, so that no other is copied. Where another
// instruction set cannot take that one, the layer is direct or transposed.
std::string algorithms_text(sdk::EmitQuery& query, const LayerSpec& spec) {
  sdk::require(spec.algorithms.size() == std::size(kAlgorithms),
               "an algorithm has no name in generated code");
  std::string_view chosen;
  std::string name, makers;
  for (size_t i = 0; i < spec.algorithms.size(); ++i) {
    const std::string_view own = kAlgorithms[i].name;
    if (chosen.empty() && spec.algorithms[i](spec)) chosen = own;
    const bool is_for_phases = chosen == "transposed" && (own == "depthwise" || own == "narrow");
    if (own != chosen && !is_for_phases && !(own == "transposed" && spec.rows.transposed)) continue;
    add_sources(query, kAlgorithms[i].file);
    if (own.starts_with("depthwise_")) include(query, "conv/depthwise_layer.hpp");
    name += cat(own, "_");
    makers += cat(makers.empty() ? "" : ", ", "cpu::conv::", kAlgorithms[i].maker);
  }
  if (name.empty()) return "{}";
  name += "algorithms";
  query.add_line(OAR_EMIT_MEMBER,
                 cat("static constexpr cpu::conv::Algorithm ", name, "[] = {", makers, "};"));
  return name;
}

std::string layer_text(sdk::EmitQuery& query, const LayerSpec& spec) {
  Fields fields;
  for (const auto& [name, window] :
       {std::pair("rows", spec.rows), std::pair("columns", spec.columns)}) {
    if (const std::string text = window_text(window); text != "{}") fields.add(name, text);
  }
  if (!spec.is_pointwise()) fields.break_line();
  fields.add("input_channels", cat(spec.input_channels));
  fields.add("output_channels", cat(spec.output_channels));
  fields.add_unless(int64_t{1}, "groups", spec.groups);
  fields.break_line();
  if (!spec.epilogue.is_empty()) {
    fields.add("epilogue", epilogue_text(query, spec.epilogue, spec.output_channels));
    fields.break_line();
  }
  fields.add_unless(false, "planar_input", spec.planar_input);
  fields.add_unless(false, "gated_input", spec.gated_input);
  fields.add_unless(false, "gated_output", spec.gated_output);
  fields.add_unless(false, "allow_winograd", spec.allow_winograd);
  fields.add("algorithms", algorithms_text(query, spec));
  return fields.text();
}

std::string weights_text(sdk::EmitQuery& query, const LayerSpec& spec,
                         const LayerWeights& weights) {
  const std::string filter = floats(query, weights.filter, spec.output_channels * spec.depth());
  return cat("{", filter, ", ", floats(query, weights.bias, spec.output_channels),
             weights.depth_major ? ", /*depth_major=*/true}" : "}");
}

bool emit_volume(sdk::EmitQuery& query) {
  const ConvVolume volume = describe_volume(query.op());
  if (!volume.weights.filter) return false;  // Packing it in a run would allocate.
  const std::string layer = layer_text(query, volume.layer);
  call_driver(query, "conv_volume",
              cat("conv::ConvVolume{", window_text(volume.planes), ",", kNewLine, layer, ",",
                  kNewLine, weights_text(query, volume.layer, volume.weights), "}"),
              1, true);
  return true;
}

bool emit_chain(sdk::EmitQuery& query) {
  const DescribedChain described = describe_chain(query.op());
  const ConvChain& chain = described.chain;
  const bool is_packed = chain.weights[0].filter != nullptr;
  const auto allocates_to_pack = [](const LayerSpec& spec) {
    return spec.rows.transposed || make_subpixel_layer(spec) || make_winograd_layer(spec);
  };
  if (!is_packed && std::ranges::any_of(chain.layers, allocates_to_pack)) return false;
  std::string layers, weights;
  for (size_t i = 0; i < chain.layers.size(); ++i) {
    layers += cat(kNewLine, layer_text(query, chain.layers[i]), ",");
    weights += cat(kNewLine, weights_text(query, chain.layers[i], chain.weights[i]), ",");
  }
  std::string text =
      cat("conv::ConvChain{\n      .layers = {", layers, "},\n      .weights = {", weights, "}");
  if (const Size repeat = chain.residual_repeat; repeat.height * repeat.width != 1) {
    text += cat(",\n      .residual_repeat = {", repeat.height, ", ", repeat.width, "}");
  }
  if (chain.first_weight != kFirstWeight)
    text += cat(",\n      .first_weight = ", chain.first_weight);
  size_t operands = is_packed ? chain.first_weight : query.operands().size();
  while (!query.op().operand(operands - 1)) --operands;
  call_driver(query, "conv_chain", text + "}", operands, true);
  return true;
}

}  // namespace

bool emit_convolution(sdk::EmitQuery& query) {
  const sdk::Op op = query.op();
  if (op.is(kChainOp)) return emit_chain(query);
  if (!op.is("tensor.conv") && !op.is("tensor.conv_transpose")) return false;
  if (std::ranges::count(op.operand(1).dims(), sdk::kUnknownDim) > 0) return false;
  return op.operand(1).rank() == 5 ? emit_volume(query) : emit_chain(query);
}

}  // namespace oarlock::cpu
