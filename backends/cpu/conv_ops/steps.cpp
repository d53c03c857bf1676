#include "conv_ops/steps.hpp"

#include <cmath>
#include <limits>

namespace oarlock::cpu::conv {
namespace {

// Sizes are multiplied by these, and a transposed layer has a part for each phase of its stride.
constexpr int64_t kMaxWindowValue = 1 << 20;
constexpr int64_t kMaxPhases = 4096;
// Each phase searches the taps and keeps a bias, before any run shows that the layer is needed.
constexpr int64_t kMaxSetupWork = 1 << 25;

bool is_depth_major(Step layer) {
  const sdk::Attr transposed = layer.attr("transpose_b");
  return layer.name() == "tensor.matmul" && !(transposed && transposed.as_bool());
}

// Empty unless there is one value, or one for each channel.
std::vector<float> for_each_channel(Floats values, int64_t channels) {
  if (values.size() == 1) return std::vector<float>(channels, static_cast<float>(values[0]));
  if (std::ssize(values) != channels) return {};
  return {values.begin(), values.end()};
}

const float* null_if_empty(const std::vector<float>& values) {
  return values.empty() ? nullptr : values.data();
}

}  // namespace

Step::Step(sdk::Attr attr) : whole_(attr), items_(attr.as_array()) {
  sdk::require(items_.size() % 2 == 1, "a step is an operator's name, then names and values");
}

Step Step::of(sdk::Context context, std::string_view name, const sdk::Attrs& attrs) {
  std::vector<sdk::Attr> items{context.attr(name)};
  for (const sdk::NamedAttr& attr : attrs) {
    items.push_back(context.attr(attr.name));
    items.push_back(context.attr(attr.value));
  }
  return Step(context.attr(items));
}

bool Step::is_layer() const {
  const std::string_view op = name();
  return op == "tensor.conv" || op == "tensor.conv_transpose" || op == "tensor.matmul";
}

sdk::Attr Step::attr(std::string_view key) const {
  for (size_t i = 1; i < items_.size(); i += 2) {
    if (items_[i].as_string() == key) return items_[i + 1];
  }
  return {};
}

sdk::Attrs Step::operator_attrs() const {
  sdk::Attrs attrs;
  for (size_t i = 1; i < items_.size(); i += 2) {
    const std::string_view key = items_[i].as_string();
    if (key != "with" && key != "repeat") attrs.push_back({key, items_[i + 1]});
  }
  return attrs;
}

ChainOperand Step::operand() const {
  const sdk::Attr with = attr("with");
  for (const ChainOperand operand : {kInputGate, kOutputGate, kResidual}) {
    if (with.kind() == OAR_ATTR_STRING && with.as_string() == kOperandNames[operand])
      return operand;
  }
  return kInput;
}

std::vector<Step> steps_of(sdk::Op chain) {
  const std::span<const sdk::Attr> attrs = chain.attr("steps").as_array();
  return {attrs.begin(), attrs.end()};
}

Window window_of(Step layer, Ints filter_dims, size_t axis) {
  const size_t axes = filter_dims.size() - 2;
  const auto item = [&](std::string_view name, size_t count, size_t index) {
    const Ints values = layer.attr(name).as_ints();
    sdk::require(values.size() == count, name, " needs ", count, " values, not ", values.size());
    return values[index];
  };
  Window window{.kernel = filter_dims[1 + axis],
                .stride = item("strides", axes, axis),
                .dilation = item("dilations", axes, axis),
                .same = layer.attr("same") && layer.attr("same").as_bool(),
                .transposed = layer.name() == "tensor.conv_transpose"};
  if (window.same) return window;
  window.pad_start = item("pads", 2 * axes, axis);
  window.pad_end = item("pads", 2 * axes, axes + axis);
  if (window.transposed) window.output_padding = item("output_padding", axes, axis);
  return window;
}

LayerSpec layer_spec(Step layer, Ints filter_dims) {
  if (layer.name() == "tensor.matmul") {
    sdk::require(filter_dims.size() == 2, "a matmul's weights must be a matrix");
    const bool depth_major = is_depth_major(layer);
    return {.input_channels = filter_dims[depth_major ? 0 : 1],
            .output_channels = filter_dims[depth_major ? 1 : 0]};
  }
  const size_t rank = filter_dims.size();
  sdk::require(rank == 3 || rank == 4, "a filter must have one or two spatial axes");
  LayerSpec spec{.columns = window_of(layer, filter_dims, rank - 3),
                 .output_channels = filter_dims[0],
                 .groups = layer.attr("groups") ? layer.attr("groups").as_int() : 1};
  spec.rows =
      rank == 4 ? window_of(layer, filter_dims, 0) : Window{.transposed = spec.columns.transposed};
  if (__builtin_mul_overflow(filter_dims.back(), spec.groups, &spec.input_channels))
    spec.input_channels = -1;
  return spec;
}

bool is_supported(const LayerSpec& spec) {
  for (const Window& window : {spec.rows, spec.columns}) {
    if (std::min({window.kernel, window.stride, window.dilation}) < 1 ||
        std::min({window.pad_start, window.pad_end, window.output_padding}) < 0 ||
        std::max({window.kernel, window.stride, window.dilation, window.pad_start, window.pad_end,
                  window.output_padding}) > kMaxWindowValue) {
      return false;
    }
  }
  const int64_t phases = spec.rows.transposed ? spec.rows.stride * spec.columns.stride : 1;
  const int64_t longest = std::max({spec.rows.kernel, spec.columns.kernel, spec.output_channels});
  if (phases > kMaxPhases || longest > kMaxSetupWork / phases) return false;
  // A filter without elements can claim any size, which packing would have to walk.
  if (spec.input_channels == 0 &&
      spec.output_channels > kMaxWindowValue / (spec.rows.kernel * spec.columns.kernel)) {
    return false;
  }
  return spec.input_channels >= 0 && spec.output_channels >= 1 && spec.groups >= 1 &&
         spec.groups <= kMaxWindowValue && spec.output_channels % spec.groups == 0;
}

bool LayerList::add_layer(Step step, Ints filter_dims) {
  LayerSpec spec = layer_spec(step, filter_dims);
  spec.allow_winograd = allow_winograd_;
  spec.gated_input = gated_input_ && entries_.empty();
  const sdk::Attr transpose_a = step.attr("transpose_a");
  if (!is_supported(spec) || (transpose_a && transpose_a.as_bool())) return false;
  if (spec.gated_input && (!spec.is_pointwise() || spec.rows.transposed)) return false;
  if (!entries_.empty()) {
    const LayerSpec& before = entries_.back().spec;
    if (before.gated_output || before.epilogue.residual != Residual::kNone) return false;
  }
  entries_.push_back({spec, is_depth_major(step)});
  progress_ = Progress::kLayer;
  return true;
}

bool LayerList::add_other(Step step) {
  if (step.operand() == kInputGate) {
    if (step.name() != "tensor.mul" || gated_input_ || !entries_.empty()) return false;
    gated_input_ = true;
    return true;
  }
  if (entries_.empty()) return false;
  if (step.operand() != kInput) return add_operand_step(step);
  if (step.name() == "tensor.mul" || step.name() == "tensor.add") return add_affine(step);
  return add_activation(step);
}

bool LayerList::add_operand_step(Step step) {
  LayerSpec& spec = entries_.back().spec;
  if (step.operand() == kOutputGate) {
    if (step.name() != "tensor.mul" || progress_ > Progress::kActivation) return false;
    spec.gated_output = true;
    progress_ = Progress::kShift;
    return true;
  }
  if (step.name() != "tensor.add" || spec.epilogue.residual != Residual::kNone) return false;
  if (const sdk::Attr attr = step.attr("repeat")) {
    const Ints repeat = attr.as_ints();
    if (repeat.size() != 2 || repeat[0] < 1 || repeat[1] < 1) return false;
    std::copy_n(repeat.begin(), 2, repeat_);
  }
  const bool early = progress_ == Progress::kLayer;
  spec.epilogue.residual = early ? Residual::kBeforeActivation : Residual::kLast;
  if (!early) progress_ = Progress::kClosed;
  return true;
}

bool LayerList::add_affine(Step step) {
  Entry& entry = entries_.back();
  Epilogue& epilogue = entry.spec.epilogue;
  const bool scales = step.name() == "tensor.mul";
  const Progress reached = scales ? Progress::kScale : Progress::kShift;
  const Floats values = step.attr("with").as_floats();
  std::vector<float> each = for_each_channel(values, entry.spec.output_channels);
  if (progress_ >= reached || each.empty()) return false;
  if (epilogue.activation == Activation::kHardSwish && values.size() == 1 && entry.scales.empty() &&
      std::isfinite(each[0])) {
    if (scales) {
      epilogue.slope *= each[0];
      epilogue.offset *= each[0];
      epilogue.low = std::min(each[0], 0.0f);
      epilogue.high = std::max(each[0], 0.0f);
    } else {
      epilogue.shift = each[0];
    }
  } else {
    (scales ? entry.scales : entry.shifts) = std::move(each);
  }
  progress_ = reached;
  return true;
}

bool LayerList::add_activation(Step step) {
  if (progress_ != Progress::kLayer) return false;
  Entry& entry = entries_.back();
  Epilogue& epilogue = entry.spec.epilogue;
  const auto become = [&](Activation activation) {
    epilogue.activation = activation;
    progress_ = Progress::kActivation;
    return true;
  };
  const auto number = [&](std::string_view key) {
    return static_cast<float>(step.attr(key).as_float());
  };
  const std::string_view name = step.name();
  if (name == "tensor.relu") {
    epilogue.high = std::numeric_limits<float>::infinity();
    return become(Activation::kClamp);
  }
  if (name == "tensor.clamp") {
    if (std::isnan(number("min")) || std::isnan(number("max"))) return false;
    epilogue.low = number("min");
    epilogue.high = number("max");
    return become(Activation::kClamp);
  }
  if (name == "tensor.hard_swish") return become(Activation::kHardSwish);
  if (name == "tensor.sigmoid") return become(Activation::kSigmoid);
  if (name == "tensor.silu") return become(Activation::kSilu);
  if (name == "tensor.tanh") return become(Activation::kTanh);
  if (name == "tensor.hard_sigmoid") {
    epilogue.slope = number("slope");
    epilogue.offset = number("offset");
    return become(Activation::kHardSigmoid);
  }
  if (name == "tensor.gelu") {
    const sdk::Attr approximate = step.attr("approximate");
    return become(approximate && approximate.as_bool() ? Activation::kGeluTanh : Activation::kGelu);
  }
  if (name != "tensor.prelu") return false;
  entry.slopes = for_each_channel(step.attr("with").as_floats(), entry.spec.output_channels);
  return !entry.slopes.empty() && become(Activation::kPrelu);
}

std::vector<LayerSpec> LayerList::specs() const {
  std::vector<LayerSpec> specs;
  for (const Entry& entry : entries_) {
    Epilogue& epilogue = specs.emplace_back(entry.spec).epilogue;
    epilogue.slopes = null_if_empty(entry.slopes);
    epilogue.scales = null_if_empty(entry.scales);
    epilogue.shifts = null_if_empty(entry.shifts);
  }
  return specs;
}

LayerList layers_of(sdk::Op chain) {
  LayerList layers(chain.bool_attr("winograd"));
  size_t weight = kFirstWeight;
  for (const Step step : steps_of(chain)) {
    const bool fits = step.is_layer() ? layers.add_layer(step, chain.operand(weight).dims())
                                      : layers.add_other(step);
    sdk::require(fits, "the step ", step.name(), " cannot be fused where it stands");
    if (step.is_layer()) weight += 2;
  }
  return layers;
}

}  // namespace oarlock::cpu::conv
