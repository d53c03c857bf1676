// RNN, GRU and LSTM: `tensor.rnn` where it has the cell, and otherwise a loop.
#include "lowering/regions.hpp"
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

// One direction of a node. Gates are in ONNX's order: z, r, n for GRU and i, o, f, g for LSTM.
class Layer {
 public:
  Layer(Node node, int64_t direction)
      : node_(node),
        direction_(direction),
        is_lstm_(node.op_type() == "LSTM"),
        is_gru_(node.op_type() == "GRU"),
        is_reversed_(direction == 1 || node.string_attr("direction") == "reverse"),
        hidden_(fixed_dim(node[2], 2, "the hidden size")),
        x_(time_first(node[0])),
        w_input_(own(node[1])),
        w_hidden_(own(node[2])) {
    const int64_t rows = fixed_dim(w_hidden_, 0, "the hidden size");
    const Value biases = node[3] ? own(node[3]) : zeros(x_.dtype(), ints({2 * rows}));
    b_input_ = slice(biases, 0, 0, rows);
    b_hidden_ = slice(biases, 0, rows, INT64_MAX);
    read_activations();
  }

  // y as [time, batch, hidden], then the last h and c.
  Values run() const { return has_plain_cell() ? run_kernel() : run_loop(); }

 private:
  void read_activations() {
    activations_ = is_lstm_  ? std::vector<std::string_view>{"Sigmoid", "Tanh", "Tanh"}
                   : is_gru_ ? std::vector<std::string_view>{"Sigmoid", "Tanh"}
                             : std::vector<std::string_view>{"Tanh"};
    if (!node_.attr("activations")) return;
    const auto given = node_.attr("activations").as_array();
    const size_t count = activations_.size(), first = direction_ * count;
    require(given.size() >= first + count, "needs ", count, " activations for each direction");
    for (size_t i = 0; i < count; ++i) {
      const std::string_view name = given[first + i].as_string();
      if (name != "Sigmoid" && name != "Tanh" && name != "Relu") {
        unsupported("the activation ", name, " is not supported; Sigmoid, Tanh and Relu are");
      }
      has_other_activations_ |= std::exchange(activations_[i], name) != name;
    }
  }

  Value own(Value both_directions) const { return gather(both_directions, direction_); }
  Value time_first(Value x) const { return node_.bool_attr("layout") ? move_axis(x, 0, 1) : x; }

  Value initial_state(size_t operand) const {
    if (node_[operand]) return own(time_first(node_[operand]));
    return zeros(x_.dtype(), shape({size(x_, 1), hidden_}));
  }

  Value gate(Value x, int64_t index, int64_t axis = -1) const {
    return slice(x, axis, index * hidden_, (index + 1) * hidden_);
  }

  bool has_plain_cell() const {
    if (has_other_activations_ || node_.attr("clip")) return false;
    if (is_lstm_) return !node_[7] && !node_.bool_attr("input_forget");
    return !is_gru_ || node_.bool_attr("linear_before_reset");
  }

  Values run_kernel() const {
    const Dims order = is_lstm_ ? Dims{0, 2, 3, 1} : is_gru_ ? Dims{1, 0, 2} : Dims{0};
    Values operands{x_};
    for (const Value weights : {w_input_, w_hidden_, b_input_, b_hidden_}) {
      Values gates;
      for (const int64_t index : order) gates.push_back(gate(weights, index, 0));
      operands.push_back(concat(gates, 0));
    }
    for (const size_t state : {5, 6})
      operands.push_back(node_[state] ? initial_state(state) : Value());
    operands.push_back(node_[4] ? cast(node_[4], DType::kI64) : Value());
    const char* cell = is_lstm_ ? "lstm" : is_gru_ ? "gru" : "tanh";
    const Op op = emit_op("rnn", operands, {{"cell", cell}, {"reverse", is_reversed_}});
    return {op.results().begin(), op.results().end()};
  }

  Value activate(size_t index, Value x, bool clips = true) const {
    if (clips && node_.attr("clip"))
      x = clamp(x, -node_.float_attr("clip"), node_.float_attr("clip"));
    const std::string_view name = activations_[index];
    return apply(name == "Sigmoid" ? "sigmoid" : name == "Tanh" ? "tanh" : "relu", x);
  }

  Values lstm_cell(Value sums, Value c) const {
    const auto peeking = [&](int64_t index, Value cell) {
      const Value sum = gate(sums, index);
      return activate(0, node_[7] ? sum + gate(own(node_[7]), index) * cell : sum);
    };
    const Value input = peeking(0, c);
    const Value forget = node_.bool_attr("input_forget") ? 1 - input : peeking(2, c);
    c = forget * c + input * activate(1, gate(sums, 3));
    return {peeking(1, c) * activate(2, c, false), c};
  }

  Values cell(Value from_input, Value h, Value c) const {
    const Value from_state = matmul(h, w_hidden_, false, true) + b_hidden_;
    const Value sums = from_input + from_state;
    if (is_lstm_) return lstm_cell(sums, c);
    if (!is_gru_) return {activate(0, sums), c};
    const Value update = activate(0, gate(sums, 0)), reset = activate(0, gate(sums, 1));
    const Value remembered =
        node_.bool_attr("linear_before_reset")
            ? reset * gate(from_state, 2)
            : matmul(reset * h, gate(w_hidden_, 2, 0), false, true) + gate(b_hidden_, 2);
    return {(1 - update) * activate(1, gate(from_input, 2) + remembered) + update * h, c};
  }

  Values run_loop() const {
    const Value from_inputs = matmul(x_, w_input_, false, true) + b_input_, length = size(x_, 0);
    const LoopHead head{length, {}, {initial_state(5), initial_state(6)}};
    const Turn all = loop(head, [&](Value step, const Values& state) {
      const Value time = is_reversed_ ? length - 1 - step : step;
      const Values next = cell(gather(from_inputs, time), state[0], state[1]);
      if (!node_[4]) return Turn{next, {next[0]}};
      const Value live = less(time, unsqueeze(cast(node_[4], DType::kI64), {1}));
      return Turn{{select(live, next[0], state[0]), select(live, next[1], state[1])},
                  {select(live, next[0], 0)}};
    });
    const Value y = reshape(all.emitted[0], shape({sizes(x_, 0, 2), hidden_}));
    return {is_reversed_ ? reverse(y, 0) : y, all.carried[0], all.carried[1]};
  }

  Node node_;
  int64_t direction_;
  bool is_lstm_, is_gru_, is_reversed_;
  int64_t hidden_;
  Value x_, w_input_, w_hidden_, b_input_, b_hidden_;
  std::vector<std::string_view> activations_;
  bool has_other_activations_ = false;
};

Values recurrent(Node node) {
  std::vector<Values> directions{Layer(node, 0).run()};
  if (node.string_attr("direction") == "bidirectional") directions.push_back(Layer(node, 1).run());
  Values results;
  for (size_t index = 0; index < (node.op_type() == "LSTM" ? 3U : 2U); ++index) {
    const int64_t axis = index == 0 ? 1 : 0;
    Values parts;
    for (const Values& direction : directions) parts.push_back(unsqueeze(direction[index], {axis}));
    const Value both = concat(parts, axis);
    results.push_back(node.bool_attr("layout") ? move_axis(both, axis + 1, 0) : both);
  }
  return results;
}

}  // namespace

void add_recurrent(Operators& ops) {
  constexpr const char* kOperands = "X, W, R, B?, sequence_lens?, initial_h?";
  constexpr const char* kAttrs =
      "; activations?: array, activation_alpha?: floats, activation_beta?: floats, clip?: float, "
      "direction: forward|reverse|bidirectional = forward, hidden_size?: int, layout: int = 0";
  ops.add("RNN", cat(kOperands, kAttrs), recurrent);
  ops.add("GRU", cat(kOperands, kAttrs, ", linear_before_reset: int = 0"), recurrent);
  ops.add("LSTM", cat(kOperands, ", initial_c?, P?", kAttrs, ", input_forget: int = 0"), recurrent);
}

}  // namespace oarlock::onnx
