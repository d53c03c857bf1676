#include "micro/recurrent.hpp"

#include "micro/vector_loop.hpp"
#include "micro/vector_math.hpp"

namespace oarlock::cpu {
namespace {

// One vector of hidden units.
template <class Part>
struct Units {
  const CellStep& step;
  int64_t index;
  Part part;

  Vec input(int gate) const { return part.load(step.from_input + gate * step.hidden + index); }
  Vec state(int gate) const { return part.load(step.from_state + gate * step.hidden + index); }
  Vec gate(int number) const { return input(number) + state(number); }
  Vec read(const float* from) const { return part.load(from + index); }
  void write(Vec value, float* to) const { part.store(value, to + index); }
};

template <class NextState>
HWY_INLINE void advance(const CellStep& step, NextState next_state) {
  for_each_vector(step.hidden, [&](int64_t index, auto part) OARLOCK_INLINE {
    const Units<decltype(part)> units{step, index, part};
    const Vec h = next_state(units);
    units.write(h, step.h);
    units.write(h, step.y);
  });
}

void lstm(const CellStep& step) {
  advance(step, [&](const auto& units) OARLOCK_INLINE {
    const Vec c = hn::MulAdd(sigmoid_of(units.gate(1)), units.read(step.c),
                             sigmoid_of(units.gate(0)) * tanh_of(units.gate(2)));
    units.write(c, step.c);
    return sigmoid_of(units.gate(3)) * tanh_of(c);
  });
}

void gru(const CellStep& step) {
  advance(step, [&](const auto& units) OARLOCK_INLINE {
    const Vec reset = sigmoid_of(units.gate(0)), keep = sigmoid_of(units.gate(1));
    const Vec candidate = tanh_of(hn::MulAdd(reset, units.state(2), units.input(2)));
    return hn::MulAdd(keep, units.read(step.h), (splat(1.0f) - keep) * candidate);
  });
}

void tanh_cell(const CellStep& step) {
  advance(step, [](const auto& units) OARLOCK_INLINE { return tanh_of(units.gate(0)); });
}

void relu_cell(const CellStep& step) {
  advance(step, [](const auto& units) OARLOCK_INLINE { return at_least(units.gate(0), zero()); });
}

}  // namespace

template <>
const RecurrentKernels& kernels_for<RecurrentKernels, kIsa>() {
  static constexpr RecurrentKernels kTable{lstm, gru, tanh_cell, relu_cell};
  return kTable;
}

}  // namespace oarlock::cpu
