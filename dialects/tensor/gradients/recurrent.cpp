// Backpropagation through time for tensor.rnn. The gates of all steps are found at once from the
// outputs, so the loops hold only what one step passes to the next.
#include "gradients/rules.hpp"

namespace oarlock::tensor {
namespace {

using Terms = std::vector<Term>;

enum Operands : size_t {
  kX,
  kInputWeights,
  kHiddenWeights,
  kInputBias,
  kHiddenBias,
  kH0,
  kC0,
  kLengths
};

Term at(Term sequence, Term time) { return sequence("gather", {time}, {{"axis", 0}}); }

Term reversed(Term sequence) {
  return sequence("slice", {sequence.ints({-1}), sequence.ints({INT64_MIN}), sequence.ints({-1})},
                  {{"axes", Dims{0}}});
}

// Calls `step(time, states)` for each time of `like`, from the first or from the last. It updates
// the states and gives a value of the shape of `like[time]`. Gives those values in order of time.
Term over_time(Term like, bool backwards, Terms& states,
               const std::function<Term(Term time, Terms& states)>& step) {
  Builder& builder = like.builder();
  const Term length = like.size(0).squeeze({0}), zero = length.number(0);
  const Type element = builder.tensor_type(like.dtype(), {kUnknownDim, kUnknownDim});
  Values initial{zero < length, zero, builder("tensor.list", {}, {{"element", element}})};
  initial.insert(initial.end(), states.begin(), states.end());
  std::vector<Type> types;
  for (size_t i = 1; i < initial.size(); ++i) types.push_back(initial[i].type());

  const Builder::InsertionPoint outer = builder.insertion_point();
  const Block body = builder.new_region(types);
  builder.insert_at_end(body);
  const Term turn = like.sibling(body.arguments()[0]), list = like.sibling(body.arguments()[1]);
  for (size_t i = 0; i < states.size(); ++i) states[i] = like.sibling(body.arguments()[i + 2]);
  const Term found = step(backwards ? length - 1 - turn : turn, states);
  Values next{turn + 1 < length, turn + 1, list("list_set", {turn, found})};
  next.insert(next.end(), states.begin(), states.end());
  builder.create("builtin.yield", next);
  builder.insert_at(outer);

  const Op loop = builder.create("tensor.while", initial, {}, {body});
  for (size_t i = 0; i < states.size(); ++i) states[i] = like.sibling(loop.result(i + 2));
  const Term stacked =
      like.sibling(loop.result(1))("list_concat", {}, {{"axis", 0}, {"stack", true}})
          .reshape(like.shape());
  return backwards ? reversed(stacked) : stacked;
}

class Recurrence {
 public:
  explicit Recurrence(const Backward& b)
      : b_(b),
        cell_(b.op().string_attr("cell")),
        reverse_(b.op().bool_attr("reverse")),
        y_(b.y()),
        hidden_(b.x(kHiddenWeights).size(1)),
        zeros_(b.y(1).filled(0)) {
    const Term lengths = b.x(kLengths) ? b.x(kLengths).cast(DType::kI64) : y_.size(0);
    const Term times = iota(y_.size(0)).unsqueeze({1, 2}), ends = lengths.unsqueeze({1});
    is_live_ = times < ends;
    const Term first = or_zeros(b.x(kH0)), edge = first.unsqueeze({0});
    // In reverse a row starts at its own length.
    earlier_h_ = reverse_
                     ? select(times + 1 < ends, concat({y_, edge}).slice(0, 1, INT64_MAX), first)
                     : concat({edge, y_}).slice(0, 0, -1);
    from_input_ = linear(b.x(kX), kInputWeights, kInputBias);
    from_hidden_ = linear(earlier_h_, kHiddenWeights, kHiddenBias);
  }

  void give(Backward& b) const {
    Terms states{or_zeros(b.g(1)), or_zeros(b.g(2))};
    const Terms gates = cell_ == "lstm"  ? lstm(states)
                        : cell_ == "gru" ? gru(states)
                                         : plain(states);
    const Term input_side = gates.front(), hidden_side = gates.back();
    const auto weights = [](Term sums, Term read) {
      const Term rows = sums.sizes({0, 1}).reduce("prod", {0});
      return sums.reshape(concat({rows, sums.size(2)}))(
          "matmul", {read.reshape(concat({rows, read.size(2)}))}, {{"transpose_a", true}});
    };
    b.give(kX, [&] { return input_side("matmul", {b.x(kInputWeights)}); });
    b.give(kInputWeights, [&] { return weights(input_side, b.x(kX)); });
    b.give(kHiddenWeights, [&] { return weights(hidden_side, earlier_h_); });
    b.give(kInputBias, [&] { return input_side.reduce("sum", {0, 1}, false); });
    b.give(kHiddenBias, [&] { return hidden_side.reduce("sum", {0, 1}, false); });
    b.give(kH0, [&] { return states[0]; });
    if (cell_ == "lstm") b.give(kC0, [&] { return states[1]; });
  }

 private:
  Term or_zeros(Term state) const { return state ? state : zeros_; }

  Term linear(Term x, size_t weights, size_t bias) const {
    const Term product = x("matmul", {b_.x(weights)}, {{"transpose_b", true}});
    return b_.x(bias) ? product + b_.x(bias) : product;
  }

  Term gate(Term sums, double index) const {
    return sums.slice({2}, hidden_ * index, hidden_ * (index + 1));
  }

  // The gradient of the state that a step gives.
  Term arriving(Term time, Term from_later) const {
    return select(at(is_live_, time), b_.g() ? from_later + at(b_.g(), time) : from_later, 0);
  }

  // A row that has ended hands its state on unchanged.
  void pass_on(Term time, Term& state, Term updated) const {
    state = select(at(is_live_, time), updated, state);
  }

  Term through_weights(Term sums) const { return sums("matmul", {b_.x(kHiddenWeights)}); }

  // These give the gradients of the sums from the input and, if they differ, from the state.
  Terms plain(Terms& states) const {
    const Term slope = cell_ == "tanh" ? 1 - y_ * y_ : (0 < y_).cast(y_.dtype());
    return {over_time(from_input_, !reverse_, states, [&](Term time, Terms& carried) {
      const Term sums = arriving(time, carried[0]) * at(slope, time);
      pass_on(time, carried[0], through_weights(sums));
      return sums;
    })};
  }

  Terms gru(Terms& states) const {
    const Term sums = from_input_ + from_hidden_, remembered = gate(from_hidden_, 2);
    const Term r = gate(sums, 0)("sigmoid"), z = gate(sums, 1)("sigmoid");
    const Term n = (gate(from_input_, 2) + r * remembered)("tanh");
    const Term to_n = (1 - z) * (1 - n * n), to_z = (earlier_h_ - n) * z * (1 - z);
    const Term to_r = to_n * remembered * r * (1 - r);
    const Term hidden_slopes = concat({to_r, to_z, to_n * r}, 2);
    const Term h = over_time(y_, !reverse_, states, [&](Term time, Terms& carried) {
      const Term now = arriving(time, carried[0]);
      const Term gates = concat({now, now, now}, 1) * at(hidden_slopes, time);
      pass_on(time, carried[0], now * at(z, time) + through_weights(gates));
      return now;
    });
    return {concat({h * to_r, h * to_z, h * to_n}, 2), concat({h, h, h}, 2) * hidden_slopes};
  }

  Terms lstm(Terms& states) const {
    const Term sums = from_input_ + from_hidden_;
    const Term i = gate(sums, 0)("sigmoid"), f = gate(sums, 1)("sigmoid");
    const Term g = gate(sums, 2)("tanh"), o = gate(sums, 3)("sigmoid"), written = i * g;
    Terms cells{or_zeros(b_.x(kC0))};
    const Term earlier_c = over_time(y_, reverse_, cells, [&](Term time, Terms& carried) {
      const Term before = carried[0];
      pass_on(time, carried[0], before * at(f, time) + at(written, time));
      return before;
    });
    const Term squashed = (earlier_c * f + written)("tanh");
    const Term to_c = o * (1 - squashed * squashed);
    const Term slopes = concat(
        {written * (1 - i), earlier_c * f * (1 - f), i * (1 - g * g), squashed * o * (1 - o)}, 2);
    return {over_time(sums, !reverse_, states, [&](Term time, Terms& carried) {
      const Term h = arriving(time, carried[0]);
      const Term c = select(at(is_live_, time), carried[1] + h * at(to_c, time), 0);
      const Term gates = concat({c, c, c, h}, 1) * at(slopes, time);
      pass_on(time, carried[0], through_weights(gates));
      pass_on(time, carried[1], c * at(f, time));
      return gates;
    })};
  }

  const Backward& b_;
  std::string_view cell_;
  bool reverse_;
  Term y_;
  Term hidden_;
  Term zeros_;
  // All of these are [time, batch, ...].
  Term is_live_;
  Term earlier_h_;
  Term from_input_;
  Term from_hidden_;
};

}  // namespace

void rnn_gradient(Backward& b) { Recurrence(b).give(b); }

}  // namespace oarlock::tensor
