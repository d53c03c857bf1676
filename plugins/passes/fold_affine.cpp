// Folds the affine chains around a layer into its weights, and shortens those that remain.
#include "linear_layer.hpp"
#include "passes.hpp"

namespace oarlock::passes {
namespace {

struct Channels {
  Channels(const Affine& affine, size_t count) : scale(count), shift(count) {
    for (size_t i = 0; i < count; ++i) {
      scale[i] = static_cast<float>(affine.scale(i));
      shift[i] = static_cast<float>(affine.shift(i));
    }
  }

  std::vector<float> scale;
  std::vector<float> shift;
};

// Several sums at once, so that the compiler may use vectors.
double dot(const float* a, const float* b, size_t count) {
  constexpr size_t kLanes = 8;
  float lanes[kLanes] = {};
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] += a[i + lane] * b[i + lane];
  }
  double sum = 0;
  for (; i < count; ++i) sum += a[i] * b[i];
  for (const float lane : lanes) sum += lane;
  return sum;
}

// `to` may be `from`.
void scale_row(const float* from, float* to, const float* scales, float factor, size_t count) {
  for (size_t i = 0; i < count; ++i) to[i] = from[i] * (scales[i] * factor);
}

// For weights laid out as [outputs, taps, inputs of one group]. Updates `bias` too.
Value fold_into_rows(Builder& b, Value weights, size_t groups, const Affine& before,
                     const Affine& after, std::vector<double>& bias) {
  const size_t outputs = bias.size();
  const size_t width = weights.dim(-1);
  const size_t row_size = element_count(weights.dims()) / outputs;
  const Channels inputs(before, groups * width);
  const float* old = floats_of(weights);
  if (before.shifts()) {
    for (size_t output = 0; output < outputs; ++output) {
      const float* shift = &inputs.shift[output / (outputs / groups) * width];
      for (size_t tap = 0; tap < row_size; tap += width) {
        bias[output] += dot(old + output * row_size + tap, shift, width);
      }
    }
  }
  for (size_t i = 0; i < outputs; ++i) bias[i] = bias[i] * after.scale(i) + after.shift(i);
  if (!before.scales() && !after.scales()) return weights;

  const WeightUpdate update(b, weights);
  for (size_t output = 0; output < outputs; ++output) {
    const float* scale = &inputs.scale[output / (outputs / groups) * width];
    const auto factor = static_cast<float>(after.scale(output));
    for (size_t tap = output * row_size; tap < (output + 1) * row_size; tap += width) {
      scale_row(update.from + tap, update.to + tap, scale, factor, width);
    }
  }
  return update.value;
}

// The same for a matrix laid out as [inputs, outputs].
Value fold_into_columns(Builder& b, Value weights, const Affine& before, const Affine& after,
                        std::vector<double>& bias) {
  const size_t inputs = weights.dim(0);
  const size_t outputs = bias.size();
  const float* old = floats_of(weights);
  for (size_t input = 0; input < inputs; ++input) {
    const double shift = before.shift(input);
    if (shift == 0) continue;
    for (size_t i = 0; i < outputs; ++i) bias[i] += shift * old[input * outputs + i];
  }
  for (size_t i = 0; i < outputs; ++i) bias[i] = bias[i] * after.scale(i) + after.shift(i);
  if (!before.scales() && !after.scales()) return weights;

  const Channels columns(after, outputs);
  const WeightUpdate update(b, weights);
  for (size_t input = 0; input < inputs; ++input) {
    scale_row(update.from + input * outputs, update.to + input * outputs, columns.scale.data(),
              static_cast<float>(before.scale(input)), outputs);
  }
  return update.value;
}

// The chain that gives a layer its input, unless it has another channel count than the layer.
AffineChain chain_into(Op layer, size_t channels) {
  const Value x = layer.operand(0);
  AffineChain chain = AffineChain::before(x);
  return chain.affine.size() == 1 || chain.affine.size() == channels ? chain : AffineChain{x, x};
}

bool fold_into_conv(Builder& b, Op conv) {
  const auto groups = static_cast<size_t>(conv.int_attr("groups"));
  AffineChain before = chain_into(conv, groups * conv.operand(1).dim(-1));
  // Padding is zero after the shift, so at the border no one bias could stand for it.
  if (before.affine.shifts() && has_border(conv)) before = {before.end, before.end};
  const AffineChain after = AffineChain::after(conv.result());
  if (before.length + after.length == 0) return false;

  std::vector<double> bias = bias_of(conv);
  const Value filter =
      fold_into_rows(b, conv.operand(1), groups, before.affine, after.affine, bias);
  set_operands(b, conv, {before.start, filter, bias_constant(b, bias)});
  if (after.length > 0) replace(b, after.end.producer(), conv.result());
  return true;
}

bool fold_into_matmul(Builder& b, Op matmul) {
  const bool has_rows = matmul.bool_attr("transpose_b");
  const Value old = matmul.operand(1);
  const AffineChain before = chain_into(matmul, old.dim(has_rows ? 1 : 0));
  const AffineChain after = AffineChain::after(matmul.result());
  if (before.length == 0 && !after.affine.scales()) return false;

  std::vector<double> bias(old.dim(has_rows ? 0 : 1));
  const Value weights = has_rows ? fold_into_rows(b, old, 1, before.affine, after.affine, bias)
                                 : fold_into_columns(b, old, before.affine, after.affine, bias);
  Value result = clone(b, matmul, {before.start, weights}).result();
  if (const Value shift = bias_constant(b, bias)) result = b("tensor.add", {result, shift});
  replace(b, after.end.producer(), result);
  return true;
}

bool is_norm_over_channels(Op op) {
  const auto is_last_axis = [&] {
    return op.int_attr("axis") + 1 == std::ssize(op.result().dims());
  };
  if (!op.is("tensor.group_norm") && !(op.is("tensor.layer_norm") && is_last_axis())) return false;
  const auto is_fixed = [](Value operand) { return !operand || operand.is_constant(); };
  // A norm without weights gets them here, and nothing but a type may vouch for their size.
  constexpr int64_t kMostChannels = 1 << 20;
  const int64_t channels = op.result().dim(-1);
  return channels > 0 && channels <= kMostChannels && is_fixed(op.operand(1)) &&
         is_fixed(op.operand(2));
}

bool fold_into_norm(Builder& b, Op norm) {
  const AffineChain after = AffineChain::after(norm.result());
  if (after.length == 0) return false;
  const int64_t channels = norm.result().dim(-1);
  const float* old_scale = norm.operand(1) ? floats_of(norm.operand(1)) : nullptr;
  const float* old_bias = norm.operand(2) ? floats_of(norm.operand(2)) : nullptr;
  const Variable scale = Variable::allocate(DType::kF32, {channels});
  std::vector<double> bias(channels);
  for (int64_t i = 0; i < channels; ++i) {
    const double factor = after.affine.scale(i);
    scale.tensor().data<float>()[i] = static_cast<float>(factor * (old_scale ? old_scale[i] : 1));
    bias[i] = factor * (old_bias ? old_bias[i] : 0) + after.affine.shift(i);
  }
  set_operands(b, norm, {norm.operand(0), b.constant(scale), bias_constant(b, bias)});
  replace(b, after.end.producer(), norm.result());
  return true;
}

// Whether a last-bit change of `value` may become a whole step, as in floor(x / 3). It looks a few
// operations ahead, and says yes if they are too many.
bool feeds_a_step(Value value) {
  constexpr std::string_view kSteps[] = {"tensor.floor",     "tensor.ceil",       "tensor.round",
                                         "tensor.trunc",     "tensor.cast",       "tensor.equal",
                                         "tensor.less",      "tensor.less_equal", "tensor.mod",
                                         "tensor.floor_div", "tensor.sign"};
  constexpr size_t kMostValues = 32;
  Values reached{value};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const Op user : reached[next].users()) {
      if (std::ranges::find(kSteps, user.name()) != std::end(kSteps)) return true;
      if (user.results().empty() || user.is("tensor.conv") || user.is("tensor.matmul")) continue;
      if (std::ranges::find(reached, user.result()) == reached.end())
        reached.push_back(user.result());
      if (reached.size() > kMostValues) return true;
    }
  }
  return false;
}

bool shorten_chain(Builder& b, Op first) {
  const std::optional<Affine> step = Affine::of(first);
  if (!step) return false;
  const Value x = step_input(first);
  if (x.use_count() == 1 && Affine::of(x.producer())) return false;
  const AffineChain rest = AffineChain::after(first.result());
  const std::optional<Affine> whole = step->then(rest.affine);
  if (!whole || size_t{whole->scales()} + size_t{whole->shifts()} > rest.length) return false;
  if (feeds_a_step(rest.end)) return false;
  replace(b, rest.end.producer(), whole->apply_shift(b, whole->apply_scale(b, x)));
  return true;
}

}  // namespace

bool fold_affine(Builder& b, Op op) {
  if (op.has_trait(OAR_TRAIT_ELEMENTWISE)) return shorten_chain(b, op);
  if (has_constant_filter(op)) return fold_into_conv(b, op);
  if (has_constant_matrix(op)) return fold_into_matmul(b, op);
  return is_norm_over_channels(op) && fold_into_norm(b, op);
}

}  // namespace oarlock::passes
