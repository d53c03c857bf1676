// Finds convolutions whose input is cheaper to convolve term by term, as in feature pyramids.
#include <algorithm>

#include "factored/factored_conv.hpp"
#include "general/pixel_repeat.hpp"

namespace oarlock::cpu {
namespace {

using sdk::Op;
using sdk::Value;

// Before the passes that fuse into convolutions.
constexpr int32_t kFactoringOrder = 50;
constexpr size_t kMaxTerms = 8;
constexpr int kSearchBudget = 16;

// Costs are for one output pixel, in input channels of a direct convolution.
constexpr double kTermOverhead = 6;
constexpr double kWinogradGain = 2;
constexpr double kResidualCost = 6;
// A part this narrow is not worth a convolution of its own.
constexpr int64_t kNarrowPart = 4;
constexpr double kWorthwhileShare = 0.8;

// repeat(gate * lateral(image)), where the gate and the 1x1 convolution may be absent.
struct Term {
  Value image;
  int64_t repeats[2] = {1, 1};
  Value gate;
  Op lateral;

  double cost() const {
    return (static_cast<double>(image.dim(3)) + kTermOverhead) /
           static_cast<double>(repeats[0] * repeats[1]);
  }
};

using Terms = std::vector<Term>;

double cost_of(const Terms& terms) {
  double cost = 0;
  for (const Term& term : terms) cost += term.cost();
  return cost;
}

// Of stride 1, and with an output of the input's size.
bool is_centred_conv(Op op) {
  if (!op.is("tensor.conv") || op.result().dtype() != DType::kF32 || op.result().rank() != 4 ||
      !op.operand(1).is_constant() || (op.operand(2) && !op.operand(2).is_constant()) ||
      op.int_attr("groups") != 1 || sdk::element_count(op.operand(1).dims()) == 0 ||
      op.operand(0).dim(3) != op.operand(1).dim(3)) {
    return false;
  }
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t taps = op.operand(1).dims()[axis + 1];
    const Ints pads = op.ints_attr("pads");
    const bool centred =
        op.bool_attr("same") || (pads[axis] == taps / 2 && pads[axis + 2] == taps / 2);
    if (taps % 2 == 0 || taps > kMaxFactoredTaps || !centred ||
        op.ints_attr("strides")[axis] != 1 || op.ints_attr("dilations")[axis] != 1) {
      return false;
    }
  }
  return true;
}

int64_t tap_count(Op conv) { return conv.operand(1).dim(1) * conv.operand(1).dim(2); }

// The cheapest way to write a term's image as a sum. `budget` bounds the operations looked at.
Terms expand(const Term& term, int& budget) {
  const Op op = term.image.producer();
  const auto matches = [&](Value value) {
    return value.rank() == 4 && value.dim(3) == term.image.dim(3);
  };
  const auto is_gate = [&](Value value) {
    return matches(value) && value.dim(1) == 1 && value.dim(2) == 1;
  };
  Term inner = term;
  Terms terms;
  if (--budget < 0) return {term};
  if (const auto repeat = repeat_of(term.image.producer("tensor.resize"))) {
    inner.image = op.operand(0);
    for (const int axis : {0, 1}) inner.repeats[axis] *= (*repeat)[axis];
    if (std::max(inner.repeats[0], inner.repeats[1]) <= kMaxRepeat) terms = expand(inner, budget);
  } else if (op.is("tensor.add") && std::ranges::all_of(op.operands(), matches)) {
    for (const Value operand : op.operands()) {
      inner.image = operand;
      std::ranges::copy(expand(inner, budget), std::back_inserter(terms));
    }
  } else if (op.is("tensor.mul") && !term.gate && std::ranges::all_of(op.operands(), matches) &&
             std::ranges::any_of(op.operands(), is_gate)) {
    const size_t gate = is_gate(op.operand(1)) ? 1 : 0;
    inner.gate = op.operand(gate);
    inner.image = op.operand(1 - gate);
    terms = expand(inner, budget);
  } else if (is_centred_conv(op) && tap_count(op) == 1) {
    inner.image = op.operand(0);
    inner.lateral = op;
    terms = {inner};
  }
  return !terms.empty() && cost_of(terms) < term.cost() ? terms : Terms{term};
}

// Some of the convolution's input channels.
struct Part {
  Value value;
  int64_t first;
  Terms terms;

  // In the convolution, rather than being factored out.
  bool stays() const { return terms.empty(); }
  int64_t channels() const { return value.dim(3); }
};

class Factoring {
 public:
  Factoring(sdk::Builder& builder, Op conv) : b_(builder), conv_(conv), filter_(conv.operand(1)) {}

  bool run() {
    const Value input = conv_.operand(0);
    const Op concat = input.producer("tensor.concat");
    const bool joined = concat && concat.int_attr("axis") == 3;
    int64_t first = 0;
    for (const Value value : joined ? concat.operands() : std::span(&input, 1)) {
      if (value.dim(3) <= 0) return false;
      parts_.push_back({value, first});
      first += value.dim(3);
    }
    if (!(tap_count(conv_) == 1 ? joined && choose_for_pointwise() : choose_terms())) return false;
    b_.insert_before(conv_);
    b_.set_location(conv_.location());
    const Value rest = convolve_rest();
    const Value factored =
        tap_count(conv_) == 1 ? convolve_before_resizing() : convolve_terms(!rest);
    b_.replace(conv_, rest ? b_("tensor.add", {rest, factored}) : factored);
    if (!rest) take_clamp(factored);
    return true;
  }

 private:
  void take_clamp(Value factored) {
    const Op user = factored.only_user();
    if (user.is("tensor.relu")) {
      b_.set_attr(factored.producer(), "min", 0.0);
    } else if (user.is("tensor.clamp")) {
      for (const char* bound : {"min", "max"}) {
        b_.set_attr(factored.producer(), bound, user.attr(bound));
      }
    } else {
      return;
    }
    b_.replace(user, factored);
  }

  bool choose_terms() {
    double before = 0, after = 0;
    size_t count = 0;
    for (Part& part : parts_) {
      int budget = kSearchBudget;
      const Terms terms = expand({part.value}, budget);
      double whole = static_cast<double>(part.channels()) / kWinogradGain;
      // Making the part's own lateral convolution is saved too, unless something else needs it.
      for (const Term& term : terms) {
        if (!term.lateral || term.repeats[0] * term.repeats[1] > 1 || part.value.use_count() > 1) {
          continue;
        }
        whole += static_cast<double>(term.image.dim(3) * part.channels()) /
                 static_cast<double>(tap_count(conv_) * filter_.dim(0));
      }
      before += whole;
      const bool gains = cost_of(terms) < whole || part.channels() <= kNarrowPart;
      if (gains && count + terms.size() <= kMaxTerms) part.terms = terms;
      after += part.stays() ? whole : cost_of(terms);
      count += part.terms.size();
    }
    if (std::ranges::any_of(parts_, &Part::stays)) after += kResidualCost;
    return after < kWorthwhileShare * before;
  }

  // A 1x1 convolution commutes with any resize, and is cheaper before one that enlarges.
  bool choose_for_pointwise() {
    bool any = false;
    for (Part& part : parts_) {
      // The enlarged products must not be much more to write than the part itself.
      if (!is_enlarged(part) || 2 * part.channels() < filter_.dim(0)) continue;
      part.terms = {{part.value}};
      any = true;
    }
    return any && std::ranges::any_of(parts_, &Part::stays);
  }

  bool is_enlarged(const Part& part) const {
    const Op resize = part.value.producer("tensor.resize");
    if (!resize) return false;
    const Floats scales = resize.floats_attr("scales");
    if (!scales.empty()) return scales[0] * scales[1] >= 2;
    const Value source = resize.operand(0);
    const int64_t before = sdk::element_count(source.dims().subspan(1, 2));
    const int64_t after = sdk::element_count(part.value.dims().subspan(1, 2));
    if (before >= 0 && after >= 0) return after >= 2 * before;
    // Only a run will tell. Networks make their coarse images after their fine ones, and a wrong
    // guess costs only time.
    return source.producer() && std::ranges::any_of(parts_, [&](const Part& peer) {
             const Op fine = peer.value.producer();
             return fine && !fine.is("tensor.resize") && fine.block() == source.block() &&
                    fine.precedes(source.producer());
           });
  }

  // Creates an operation, or its value if all its operands are constant.
  Value fold(std::string_view name, sdk::ValueList operands, const sdk::Attrs& attrs = {}) {
    const Op op = b_.create(name, operands, attrs);
    if (!std::ranges::all_of(operands, &Value::is_constant)) return op.result();
    const Value constant = b_.constant(b_.evaluate(op)[0]);
    b_.erase(op);
    return constant;
  }

  Value reshaped(Value value, const sdk::Dims& dims) {
    return fold("tensor.reshape", {value, b_.ints(dims)});
  }

  Value filter_for(const Part& part) {
    return fold(
        "tensor.slice",
        {filter_, b_.ints({part.first}), b_.ints({part.first + part.channels()}), b_.ints({1})},
        {{"axes", {3}}});
  }

  // Null if every part is factored.
  Value convolve_rest() {
    sdk::Values images, filters;
    for (const Part& part : parts_) {
      if (!part.stays()) continue;
      images.push_back(part.value);
      filters.push_back(filter_for(part));
    }
    if (images.empty()) return {};
    const Value image = images.size() == 1 ? images[0] : b_("tensor.concat", images, {{"axis", 3}});
    return b_("tensor.conv",
              {image, fold("tensor.concat", filters, {{"axis", 3}}), conv_.operand(2)},
              sdk::attrs_of(conv_));
  }

  Value convolve_before_resizing() {
    Value sum;
    for (const Part& part : parts_) {
      if (part.stays()) continue;
      const Op resize = part.value.producer();
      const Value small =
          b_("tensor.conv", {resize.operand(0), filter_for(part)}, sdk::attrs_of(conv_));
      const Value large = b_("tensor.resize", {small, resize.operand(1)}, sdk::attrs_of(resize));
      sum = sum ? b_("tensor.add", {sum, large}) : large;
    }
    return sum;
  }

  Value convolve_terms(bool adds_bias) {
    const int64_t channels = filter_.dim(0), columns = tap_count(conv_) * channels;
    sdk::Values operands;
    std::vector<int64_t> repeats;
    for (const Part& part : parts_) {
      if (part.stays()) continue;
      const Value taps =
          reshaped(fold("tensor.transpose", {filter_for(part)}, {{"perm", {3, 1, 2, 0}}}),
                   {part.channels(), columns});
      for (const Term& term : part.terms) {
        operands.insert(operands.end(),
                        {term.image, term_weights(term, taps), term_bias(term, taps)});
        repeats.insert(repeats.end(), {term.repeats[0], term.repeats[1]});
      }
    }
    if (adds_bias && conv_.operand(2)) {
      // The centre tap never falls on padding, so it adds its bias exactly once.
      const int64_t side = (columns - channels) / 2;
      const Value centred = fold("tensor.pad", {conv_.operand(2), b_.ints({side, side})});
      operands[kTermBias] = fold("tensor.add", {operands[kTermBias], centred});
    }
    return b_(kFactoredConv, operands,
              {{"kernel", {filter_.dim(1), filter_.dim(2)}},
               {"channels", channels},
               {"repeats", repeats}});
  }

  // Takes rows over the part's channels, [1, 1, rows, C], through the gate and the filter.
  Value through_filter(Value rows, const Term& term, Value taps) {
    return fold("tensor.matmul", {term.gate ? b_("tensor.mul", {rows, term.gate}) : rows, taps});
  }

  Value term_weights(const Term& term, Value taps) {
    if (term.lateral) {
      return through_filter(
          fold("tensor.transpose", {term.lateral.operand(1)}, {{"perm", {1, 2, 3, 0}}}), term,
          taps);
    }
    const Value weights = reshaped(taps, {1, 1, taps.dim(0), taps.dim(1)});
    if (!term.gate) return weights;
    return b_("tensor.mul",
              {weights, b_("tensor.transpose", {term.gate}, {{"perm", {0, 1, 3, 2}}})});
  }

  Value term_bias(const Term& term, Value taps) {
    if (term.lateral && term.lateral.operand(2)) {
      return through_filter(reshaped(term.lateral.operand(2), {1, 1, 1, taps.dim(0)}), term, taps);
    }
    return fold("tensor.broadcast", {b_.scalar(DType::kF32, 0), b_.ints({1, 1, 1, taps.dim(1)})});
  }

  sdk::Builder& b_;
  Op conv_;
  Value filter_;
  std::vector<Part> parts_;
};

void factor_convolutions(sdk::Builder& builder) {
  // Each round can leave a pyramid's next level with no other use, and so worth factoring too.
  for (bool changed = true; std::exchange(changed, false);) {
    builder.apply_patterns([&](sdk::Builder& rewriter, Op op) {
      if (is_centred_conv(op)) changed |= Factoring(rewriter, op).run();
    });
  }
}

}  // namespace

void add_factoring_pass(sdk::Registrar& registrar) {
  registrar.add_pass({
      .name = "cpu-factor-convolutions",
      .doc = "Convolves the enlarged or narrow terms of a sum or concatenation at their own size.",
      .stage = OAR_STAGE_BACKEND,
      .order = kFactoringOrder,
      .backend = "cpu",
      .run = factor_convolutions,
  });
}

}  // namespace oarlock::cpu
