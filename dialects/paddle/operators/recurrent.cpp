// `rnn`, which the layers of Paddle 2 and 3 export, and the recurrent operators of Paddle 1.

#include "lowering/lod.hpp"
#include "lowering/loop.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

Results rnn(Op op) {
  if (!op.bool_attr("is_test") && op.float_attr("dropout_prob") != 0) {
    unsupported("the model was exported in training mode");
  }
  const std::string_view mode = op.string_attr("mode");
  const char* cell = mode == "LSTM"       ? "lstm"
                     : mode == "GRU"      ? "gru"
                     : mode == "RNN_TANH" ? "tanh"
                                          : "relu";
  const Values initial = elements(op.operand(1)), weights = elements(op.operand(2));
  const size_t directions = op.bool_attr("is_bidirec") ? 2 : 1;
  const size_t layers = positive_attr(op, "num_layers"), cells = layers * directions;
  require(weights.size() % 4 == 0 && weights.size() / 4 == cells, layers, " layers cannot have ",
          weights.size(), " weights");
  const size_t states = mode == "LSTM" ? 2 : 1;
  require(initial.size() == states, mode, " has ", states, " states, not ", initial.size());

  Value x = op.operand(0);
  Values last[2];
  for (size_t layer = 0; layer < layers; ++layer) {
    Values outputs;
    for (size_t i = layer * directions; i < (layer + 1) * directions; ++i) {
      // Every matrix comes before any bias.
      const Op run = emit_op("rnn",
                             {x, weights[2 * i], weights[2 * i + 1], weights[2 * (cells + i)],
                              weights[2 * (cells + i) + 1], pick(initial[0], 0, i),
                              states == 2 ? pick(initial[1], 0, i) : Value(), op.operand(3)},
                             {{"cell", cell}, {"reverse", i % directions == 1}});
      outputs.push_back(run.result(0));
      for (size_t state = 0; state < states; ++state) last[state].push_back(run.result(1 + state));
    }
    x = concat(outputs, 2);
  }
  Values final_states;
  for (size_t state = 0; state < states; ++state) final_states.push_back(stack(last[state], 0));
  return {x, {}, combine(final_states)};
}

Value activate(std::string_view name, Value x) {
  if (name == "identity" || name.empty()) return x;
  require(name == "sigmoid" || name == "tanh" || name == "relu", "unknown activation '", name, "'");
  return apply(name, x);
}

Value gate(Value gates, int64_t index, const Size& width) {
  return slice(gates, 1, width * index, width * (index + 1));
}

struct GruCell {
  // The weight holds the two gates' matrix and then the candidate's, whatever its shape says.
  GruCell(Value weight, std::string_view activation, std::string_view gate_activation, bool origin)
      : width(dim(weight, 0)),
        gate_weight(reshape(slice(flatten(weight), 0, 0, width * width * 2), {width, width * 2})),
        state_weight(reshape(slice(flatten(weight), 0, width * width * 2, kEnd), {width, width})),
        activation(activation),
        gate_activation(gate_activation),
        origin(origin) {}

  // The gates, the reset state and the next state.
  Values step(Value x, Value state) const {
    const Value gates =
        activate(gate_activation, slice(x, 1, 0, width * 2) + matmul(state, gate_weight));
    const Value update = gate(gates, 0, width), reset = gate(gates, 1, width) * state;
    const Value candidate = activate(activation, gate(x, 2, width) + matmul(reset, state_weight));
    const Value next =
        origin ? candidate + update * (state - candidate) : state + update * (candidate - state);
    return {concat({gates, candidate}, 1), reset, next};
  }

  Size width;
  Value gate_weight, state_weight;
  std::string_view activation, gate_activation;
  bool origin;
};

// Runs a cell over every sequence of `x`, and gives each state at each row.
Values run_sequences(Op op, Value x, const Size& width, Values initial,
                     const std::function<Values(Value, const Values&)>& step) {
  const Sequences forward(offsets_of(op.operand(0)), dim(x, 0));
  const Sequences rows = op.bool_attr("is_reverse") ? forward.reversed() : forward;
  const Size steps = larger(rows.longest(), 1);
  const Value padded = rows.pad(x, steps, Term(0).as(x.dtype()));
  const size_t count = initial.size();
  for (Value& state : initial) {
    if (!state) state = filled(x.dtype(), {dim(padded, 0), width}, 0);
  }
  for (size_t i = 0; i < count; ++i) initial.push_back(new_list(initial[i]));
  const Values last = repeat(steps, initial, [&](Value time, const Values& state) {
    Values next = step(gather(padded, time, 1), state);
    for (size_t i = 0; i < count; ++i) next.push_back(appended(state[count + i], next[i]));
    return next;
  });
  Values results;
  for (size_t i = 0; i < count; ++i) {
    results.push_back(with_lod(rows.unpad(stack_list(last[count + i], 1)), rows.offsets));
  }
  return results;
}

Value with_bias(Value x, Value bias) { return bias ? x + bias : x; }

Results gru(Op op) {
  const GruCell cell(op.operand(2), op.string_attr("activation"), op.string_attr("gate_activation"),
                     op.bool_attr("origin_mode"));
  const auto step = [&](Value x, const Values& state) { return Values{cell.step(x, state[0])[2]}; };
  const Value x = with_bias(op.operand(0), op.operand(3));
  return {{}, {}, {}, run_sequences(op, x, cell.width, {op.operand(1)}, step)[0]};
}

Results gru_unit(Op op) {
  const auto named = [&](std::string_view attribute) {
    constexpr const char* kNames[] = {"identity", "sigmoid", "tanh", "relu"};
    const int64_t number = op.int_attr(attribute);
    require(number >= 0 && number < 4, "unknown ", attribute, " ", number);
    return kNames[number];
  };
  const GruCell cell(op.operand(2), named("activation"), named("gate_activation"),
                     op.bool_attr("origin_mode"));
  return cell.step(with_bias(op.operand(0), op.operand(3)), op.operand(1));
}

// The gates come as candidate, input, forget, output; the bias ends with the peephole weights.
Results lstm(Op op) {
  const Value weight = op.operand(3), bias = op.operand(4);
  const Size width = dim(weight, 0);
  const auto step = [&](Value x, const Values& state) {
    const Value gates = x + matmul(state[0], weight);
    const auto opening = [&](int64_t index, Value cell) {
      Value sum = gate(gates, index, width);
      if (op.bool_attr("use_peepholes")) sum = sum + cell * gate(bias, 3 + index, width);
      return activate(op.string_attr("gate_activation"), sum);
    };
    const Value candidate = activate(op.string_attr("candidate_activation"), gate(gates, 0, width));
    const Value cell = candidate * opening(1, state[1]) + state[1] * opening(2, state[1]);
    return Values{opening(3, cell) * activate(op.string_attr("cell_activation"), cell), cell};
  };
  const Value x = op.operand(0) + slice(bias, 1, 0, width * 4);
  return run_sequences(op, x, width, {op.operand(1), op.operand(2)}, step);
}

}  // namespace

void add_recurrent(Operators& ops) {
  ops.add_sequence(
      "rnn",
      "x, pre_state, weight_list, sequence_length?, dropout_state_in?; dropout_prob: float = 0, "
      "is_bidirec: bool = false, input_size: int = 10, hidden_size: int = 100, num_layers: int = "
      "1, "
      R"(mode: LSTM|GRU|RNN_TANH|RNN_RELU = "RNN_TANH", seed: int = 0, is_test: bool = false )"
      "-> out, dropout_state_out, state, reserve",
      "Stacked recurrent layers on `[time, batch, features]`.", rnn);
  ops.add_sequence("gru",
                   R"(input, h0?, weight, bias?; activation: string = "tanh", )"
                   R"(gate_activation: string = "sigmoid", is_reverse: bool = false, )"
                   "origin_mode: bool = false, is_test: bool = false "
                   "-> batch_gate, batch_reset_hidden_prev, batch_hidden, hidden",
                   "A GRU over projected sequences with a LoD.", gru);
  ops.add("gru_unit",
          "input, hidden_prev, weight, bias?; activation: int = 2, gate_activation: int = 1, "
          "origin_mode: bool = false -> gate, reset_hidden_prev, hidden",
          "One step of `gru`.", gru_unit);
  ops.add_sequence("lstm",
                   "input, h0?, c0?, weight, bias; use_peepholes: bool = true, "
                   R"(is_reverse: bool = false, is_test: bool = false, gate_activation: string = )"
                   R"("sigmoid", cell_activation: string = "tanh", candidate_activation: string = )"
                   R"("tanh" -> hidden, cell, batch_gate, batch_cell_pre_act)",
                   "An LSTM over projected sequences with a LoD.", lstm);
}

}  // namespace oarlock::paddle
