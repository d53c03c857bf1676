// Turns a sum of convolutions of one image into one convolution, where the window of one covers the
// others. The image itself, scaled or not, counts as a convolution with one tap.
#include "linear_layer.hpp"
#include "passes.hpp"

namespace oarlock::passes {
namespace {

constexpr size_t kMostTerms = 16;

// The operands of a tree of additions.
Values terms_of(Op sum) {
  Values terms{sum.operand(0), sum.operand(1)};
  for (size_t i = 0; i < terms.size() && terms.size() < kMostTerms;) {
    const Op inner = sole_producer(terms[i], "tensor.add");
    if (!inner || inner.block() != sum.block() || Affine::of(inner)) {
      ++i;
      continue;
    }
    terms[i] = inner.operand(0);
    terms.push_back(inner.operand(1));
  }
  return terms;
}

// Along one axis: where the taps lie, and how many fewer places the window has than the image.
struct Taps {
  int64_t first = 0;
  int64_t step = 1;
  int64_t count = 1;
  int64_t shrinkage = 0;
};

using Window = std::vector<Taps>;

Window window_of(Op conv) {
  const Ints pads = conv.ints_attr("pads");
  Window window(pads.size() / 2);
  for (size_t axis = 0; axis < window.size(); ++axis) {
    const int64_t step = conv.ints_attr("dilations")[axis];
    const int64_t count = conv.operand(1).dims()[axis + 1];
    window[axis] = {-pads[axis], step, count,
                    (count - 1) * step - pads[axis] - pads[axis + window.size()]};
  }
  return window;
}

// For each tap of `small`, the tap of `large` that reads the same pixel. Empty unless all have one
// and both give the same size for every image.
std::vector<int64_t> matching_taps(const Window& small, const Window& large) {
  std::vector<int64_t> places{0};
  for (size_t axis = 0; axis < small.size(); ++axis) {
    const Taps& outer = large[axis];
    if (small[axis].shrinkage != outer.shrinkage) return {};
    std::vector<int64_t> longer;
    for (const int64_t place : places) {
      for (int64_t tap = 0; tap < small[axis].count; ++tap) {
        const int64_t offset = small[axis].first + tap * small[axis].step - outer.first;
        if (offset < 0 || offset % outer.step != 0 || offset / outer.step >= outer.count) return {};
        longer.push_back(place * outer.count + offset / outer.step);
      }
    }
    places = std::move(longer);
  }
  return places;
}

Op branch_conv(Value term) {
  const Op conv = sole_producer(term, "tensor.conv");
  return has_constant_filter(conv) && !conv.bool_attr("same") ? conv : Op();
}

class MergedConv {
 public:
  explicit MergedConv(Op conv) : conv_(conv), window_(window_of(conv)), bias_(bias_of(conv)) {}

  bool absorb(Builder& b, Value term) {
    const Op other = branch_conv(term);
    return other && other.operand(0) == conv_.operand(0) ? absorb_conv(b, other)
                                                         : absorb_image(b, term);
  }

  Value finish(Builder& b) const {
    return clone(b, conv_, {conv_.operand(0), filter_->value, bias_constant(b, bias_)}).result();
  }

 private:
  int64_t outputs() const { return conv_.operand(1).dim(0); }
  int64_t width() const { return conv_.operand(1).dim(-1); }

  float* tap(Builder& b, int64_t output, int64_t index) {
    const int64_t count = element_count(conv_.operand(1).dims());
    if (!filter_) {
      filter_.emplace(b, conv_.operand(1));
      if (filter_->to != filter_->from) std::copy_n(filter_->from, count, filter_->to);
    }
    return filter_->to + output * (count / outputs()) + index * width();
  }

  bool absorb_conv(Builder& b, Op other) {
    if (other.attr("strides") != conv_.attr("strides") ||
        other.attr("groups") != conv_.attr("groups") || other.operand(1).dim(0) != outputs() ||
        other.operand(1).dim(-1) != width()) {
      return false;
    }
    const std::vector<int64_t> places = matching_taps(window_of(other), window_);
    if (places.empty()) return false;
    const float* from = floats_of(other.operand(1));
    const std::vector<double> bias = bias_of(other);
    for (int64_t output = 0; output < outputs(); ++output) {
      bias_[output] += bias[output];
      for (const int64_t place : places) {
        float* to = tap(b, output, place);
        for (int64_t i = 0; i < width(); ++i) to[i] += *from++;
      }
    }
    return true;
  }

  bool absorb_image(Builder& b, Value term) {
    const AffineChain chain = AffineChain::before(term);
    if (chain.start != conv_.operand(0) || !all_equal(conv_.ints_attr("strides"), 1)) return false;
    if (outputs() != width() * conv_.int_attr("groups")) return false;
    const std::vector<int64_t> centre = matching_taps(Window(window_.size()), window_);
    if (centre.empty()) return false;
    for (int64_t output = 0; output < outputs(); ++output) {
      tap(b, output, centre[0])[output % width()] += static_cast<float>(chain.affine.scale(output));
      bias_[output] += chain.affine.shift(output);
    }
    return true;
  }

  Op conv_;
  Window window_;
  std::vector<double> bias_;
  std::optional<WeightUpdate> filter_;
};

}  // namespace

bool merge_branches(Builder& b, Op op) {
  if (!op.is("tensor.add")) return false;
  const Values terms = terms_of(op);
  for (const Value term : terms) {
    const Op conv = branch_conv(term);
    if (!conv || conv.block() != op.block() || conv.operand(0).use_count() == 1) continue;
    MergedConv merged(conv);
    Values others;
    for (const Value other : terms) {
      if (other != term && !merged.absorb(b, other)) others.push_back(other);
    }
    if (others.size() + 1 == terms.size()) continue;
    Value sum = merged.finish(b);
    for (const Value other : others) sum = b("tensor.add", {sum, other});
    replace(b, op, sum);
    return true;
  }
  return false;
}

}  // namespace oarlock::passes
