// Recurrent layers, one row of the batch at a time.
#include <algorithm>

#include "kernels.hpp"
#include "scalars.hpp"

namespace oarlock::reference {
namespace {

enum Operand { kX, kInputWeights, kHiddenWeights, kInputBias, kHiddenBias, kH0, kC0, kLengths };

template <class T>
void project(const Frame& f, Operand weights, Operand bias, const T* x,
             std::vector<double>& gates) {
  const int64_t width = f.operand(weights).dim(1);
  for (size_t row = 0; row < gates.size(); ++row) {
    gates[row] = dot(f.in<T>(weights) + row * width, x, width);
    if (f.operand(bias)) gates[row] += f.in<T>(bias)[row];
  }
}

// `fed` is what the input adds to each gate, and `kept` what the state adds.
template <class T>
void update_state(std::string_view cell, const double* fed, const double* kept, int64_t hidden,
                  T* h, T* c) {
  for (int64_t unit = 0; unit < hidden; ++unit, ++fed, ++kept) {
    const auto gate = [&](int64_t index) { return fed[index * hidden] + kept[index * hidden]; };
    if (cell == "lstm") {
      c[unit] =
          static_cast<T>(kSigmoid(gate(1)) * c[unit] + kSigmoid(gate(0)) * std::tanh(gate(2)));
      h[unit] = static_cast<T>(kSigmoid(gate(3)) * std::tanh(c[unit]));
    } else if (cell == "gru") {
      const double candidate = std::tanh(fed[2 * hidden] + kSigmoid(gate(0)) * kept[2 * hidden]);
      const double keep = kSigmoid(gate(1));
      h[unit] = static_cast<T>((1 - keep) * candidate + keep * h[unit]);
    } else {
      h[unit] = static_cast<T>(cell == "tanh" ? std::tanh(gate(0)) : kMax(gate(0), 0.0));
    }
  }
}

template <class T>
void rnn(const Frame& f) {
  const std::string_view cell = f.op().string_attr("cell");
  const bool reverse = f.op().bool_attr("reverse");
  const int64_t steps = f.operand(kX).dim(0);
  const int64_t batch = f.operand(kX).dim(1);
  const int64_t features = f.operand(kX).dim(2);
  const int64_t hidden = f.result().dim(2);
  for (size_t i = 0; i < 3; ++i) std::fill_n(f.out<T>(i), f.result(i).count(), 0);
  if (f.operand(kH0)) std::copy_n(f.in<T>(kH0), batch * hidden, f.out<T>(1));
  if (f.operand(kC0) && cell == "lstm") std::copy_n(f.in<T>(kC0), batch * hidden, f.out<T>(2));

  f.parallel(batch, 1, [&](int64_t row, int64_t /*end*/) {
    const int64_t length = f.operand(kLengths) ? f.operand(kLengths).element<int64_t>(row) : steps;
    require(length >= 0 && length <= steps, "row ", row, " has the length ", length,
            ", but there are ", steps, " time steps");
    T* h = f.out<T>(1) + row * hidden;
    T* c = f.out<T>(2) + row * hidden;
    std::vector<double> fed(f.operand(kInputWeights).dim(0));
    std::vector<double> kept(fed.size());
    for (int64_t step = 0; step < length; ++step) {
      const int64_t at = (reverse ? length - 1 - step : step) * batch + row;
      project(f, kInputWeights, kInputBias, f.in<T>(kX) + at * features, fed);
      project(f, kHiddenWeights, kHiddenBias, h, kept);
      update_state(cell, fed.data(), kept.data(), hidden, h, c);
      std::copy_n(h, hidden, f.out<T>(0) + at * hidden);
    }
  });
}

}  // namespace

void add_recurrent(Kernels& kernels) { kernels.add_arithmetic("rnn", {rnn<float>, rnn<double>}); }

}  // namespace oarlock::reference
