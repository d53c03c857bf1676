// tensor.rnn. The inputs' terms of many steps are one product; only the state's go step by step.
#include "drivers/rnn.hpp"

#include "drivers/tasks.hpp"
#include "micro/gemm.hpp"
#include "micro/recurrent.hpp"

namespace oarlock::cpu {
namespace {

enum Operand : size_t {
  kX,
  kInputWeights,
  kStateWeights,
  kInputBias,
  kStateBias,
  kH0,
  kC0,
  kLengths
};

// The rows whose inputs' terms are computed together, few enough to stay in cache until their
// steps.
constexpr int64_t kRowsAhead = 96;

struct Plan {
  int64_t steps, batch, hidden, gate_columns;
  int64_t steps_ahead;
  // Where each part of the scratch starts, in floats. The inputs' terms come first.
  int64_t state_terms;
  int64_t packed[2];  // Of weights that are not constant.
};

class RnnKernel : public sdk::Kernel {
 public:
  RnnKernel(const Rnn& op, conv::WeightPool& pool) : reverse_(op.reverse) {
    const RecurrentKernels& cells = kernels<RecurrentKernels>();
    label = op.cell;
    has_memory_ = label == "lstm";
    cell_ = has_memory_       ? cells.lstm
            : label == "gru"  ? cells.gru
            : label == "tanh" ? cells.tanh
                              : cells.relu;
    for (size_t i = 0; i < 2; ++i) {
      if (!op.weights[i].data) continue;
      packed_[i] = pool.allocate(packed_size(op.weights[i]));
      pack(op.weights[i], packed_[i].get());
    }
  }

  void prepare(sdk::Preparation& preparation) const override {
    const sdk::Tensor x = preparation.operand(kX),
                      state_weights = preparation.operand(kStateWeights);
    Plan& plan =
        preparation.plan<Plan>({x.dim(0), x.dim(1), state_weights.dim(1), state_weights.dim(0)});
    plan.steps_ahead =
        std::max<int64_t>(1, std::min(plan.steps, kRowsAhead / std::max<int64_t>(plan.batch, 1)));
    plan.state_terms = whole_lines(plan.steps_ahead * plan.batch * plan.gate_columns);
    int64_t floats = plan.state_terms + whole_lines(plan.batch * plan.gate_columns);
    for (size_t i = 0; i < 2; ++i) {
      plan.packed[i] = floats;
      if (packed_[i]) continue;
      floats += whole_lines(packed_size(weights_in(preparation.operand(kInputWeights + i))));
    }
    preparation.set_scratch(floats * sizeof(float));
    preparation.set_flops(2.0 * static_cast<double>(plan.steps * plan.batch) *
                          static_cast<double>(plan.gate_columns * (x.dim(2) + plan.hidden)));
  }

  void run(const sdk::Call& call) const override {
    const Plan& plan = call.plan<Plan>();
    const sdk::Tensor x = call.operand(kX);
    check_lengths(call.operand(kLengths), plan.steps);
    start_state(optional(call, kH0), call.result(1));
    start_state(has_memory_ ? optional(call, kC0) : nullptr, call.result(2));
    float* input_terms = call.scratch<float>();
    Gemm from_inputs{.a_stride = x.pitch(),
                     .packed = weights(call, plan, 0),
                     .bias = optional(call, kInputBias),
                     .c = input_terms,
                     .c_stride = plan.gate_columns,
                     .depth = x.dim(2),
                     .columns = plan.gate_columns};
    const Gemm from_state{.a = call.result(1).data<float>(),
                          .a_stride = plan.hidden,
                          .packed = weights(call, plan, 1),
                          .bias = optional(call, kStateBias),
                          .c = input_terms + plan.state_terms,
                          .c_stride = plan.gate_columns,
                          .rows = plan.batch,
                          .depth = plan.hidden,
                          .columns = plan.gate_columns};
    for (int64_t done = 0; done < plan.steps; done += plan.steps_ahead) {
      call.throw_if_cancelled();
      const int64_t count = std::min(plan.steps_ahead, plan.steps - done);
      const int64_t first = reverse_ ? plan.steps - done - count : done;
      from_inputs.a = x.data<float>() + first * plan.batch * x.pitch();
      from_inputs.rows = count * plan.batch;
      multiply(call, from_inputs);
      for (int64_t i = 0; i < count; ++i) {
        const int64_t ahead = reverse_ ? count - 1 - i : i;
        multiply(call, from_state);
        advance(call, plan, first + ahead, input_terms + ahead * plan.batch * plan.gate_columns);
      }
    }
  }

 private:
  static const float* optional(const sdk::Call& call, Operand index) {
    return call.operand(index) ? call.operand(index).data<float>() : nullptr;
  }

  static void check_lengths(sdk::Tensor lengths, int64_t steps) {
    for (int64_t row = 0; lengths && row < lengths.count(); ++row) {
      const auto length = lengths.element<int64_t>(row);
      sdk::require(length >= 0 && length <= steps, "a length of ", length, " does not fit ", steps,
                   " steps");
    }
  }

  static void start_state(const float* initial, sdk::Tensor state) {
    if (initial) {
      std::copy_n(initial, state.count(), state.data<float>());
    } else {
      std::fill_n(state.data<float>(), state.count(), 0.0f);
    }
  }

  static Rnn::Weights weights_in(sdk::Tensor operand) {
    return {operand.data<float>(), operand.dim(0), operand.dim(1)};
  }

  int64_t packed_size(const Rnn::Weights& weights) const {
    return gemm_.packed_size(weights.columns, weights.rows);
  }

  void pack(const Rnn::Weights& weights, float* to) const {
    gemm_.pack(weights.data, 1, weights.columns, weights.columns, weights.rows, to);
  }

  const float* weights(const sdk::Call& call, const Plan& plan, size_t index) const {
    if (packed_[index]) return packed_[index].get();
    float* packed = call.scratch<float>() + plan.packed[index];
    pack(weights_in(call.operand(kInputWeights + index)), packed);
    return packed;
  }

  // Threads share out the weights, so each keeps its part in its own cache from step to step.
  void multiply(const sdk::Call& call, const Gemm& whole) const {
    const int64_t panels = gemm_.panel_count(whole.columns);
    const int64_t cost = (whole.rows + 2) * whole.depth * whole.columns / kMultiplyAddsPerCost;
    for_ranges(call, panels, cost / panels, [&](int64_t begin, int64_t end, size_t) {
      Gemm part = whole;
      part.panels = {begin, end};
      gemm_.multiply(part);
    });
  }

  void advance(const sdk::Call& call, const Plan& plan, int64_t step,
               const float* input_terms) const {
    const sdk::Tensor y = call.result(0), lengths = call.operand(kLengths);
    for_ranges(
        call, plan.batch, plan.gate_columns * kExpCost, [&](int64_t begin, int64_t end, size_t) {
          for (int64_t row = begin; row < end; ++row) {
            float* out = y.data<float>() + (step * plan.batch + row) * y.pitch();
            if (lengths && step >= lengths.element<int64_t>(row)) {
              std::fill_n(out, plan.hidden, 0.0f);
              continue;
            }
            cell_({.from_input = input_terms + row * plan.gate_columns,
                   .from_state = call.scratch<float>() + plan.state_terms + row * plan.gate_columns,
                   .hidden = plan.hidden,
                   .h = call.result(1).data<float>() + row * plan.hidden,
                   .c = call.result(2).data<float>() + row * plan.hidden,
                   .y = out});
          }
        });
  }

  const GemmKernels& gemm_ = kernels<GemmKernels>();
  RecurrentKernels::Cell cell_;
  bool has_memory_;
  bool reverse_;
  conv::WeightMemory packed_[2];
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const Rnn& op, conv::WeightPool& pool) {
  return std::make_unique<RnnKernel>(op, pool);
}

}  // namespace oarlock::cpu
