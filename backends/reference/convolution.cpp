// Both convolutions, which differ only in the cells that an output pixel reads, and the gradient of
// a filter.
#include <algorithm>

#include "kernels.hpp"
#include "scalars.hpp"
#include "window.hpp"

namespace oarlock::reference {
namespace {

// Elements of the image that meet as many consecutive weights, for the first group and output.
struct Run {
  int64_t input;
  int64_t weight;
  int64_t length;
};

// Neighbouring cells often continue each other, and one long dot product beats several short ones.
void join_cells(const std::vector<Cell>& cells, int64_t inputs, int64_t group_inputs,
                std::vector<Run>& runs) {
  runs.clear();
  for (const Cell cell : cells) {
    const Run run{cell.pixel * inputs, cell.tap * group_inputs, group_inputs};
    Run* last = runs.empty() ? nullptr : &runs.back();
    if (last && last->input + last->length == run.input &&
        last->weight + last->length == run.weight) {
      last->length += run.length;
    } else {
      runs.push_back(run);
    }
  }
}

template <class T, Window::Direction kDirection>
void convolve(const Frame& f) {
  constexpr int64_t kPixelsPerTask = 32;
  const Tensor filter = f.operand(1);
  const Ints kernel = filter.dims().subspan(1, filter.rank() - 2);
  const int64_t taps = element_count(kernel);
  const int64_t groups = f.op().int_attr("groups");
  const int64_t outputs = filter.dim(0);
  const int64_t group_outputs = outputs / groups;
  const int64_t group_inputs = filter.dim(-1);
  const int64_t inputs = groups * group_inputs;
  const T* bias = f.in<T>(2);
  const Window shared_window(f, f.result(), kernel, kDirection);

  f.parallel(f.result().count() / outputs, kPixelsPerTask, [&](int64_t first, int64_t end) {
    Window window = shared_window;
    std::vector<Run> runs;
    for (int64_t pixel = first; pixel < end; ++pixel) {
      join_cells(window.cells(pixel), inputs, group_inputs, runs);
      T* y = f.out<T>() + pixel * outputs;
      for (int64_t output = 0; output < outputs; ++output) {
        const T* x = f.in<T>(0) + output / group_outputs * group_inputs;
        const T* weights = filter.data<T>() + output * taps * group_inputs;
        double sum = bias ? bias[output] : 0;
        for (const Run& run : runs) sum += dot(x + run.input, weights + run.weight, run.length);
        y[output] = static_cast<T>(sum);
      }
    }
  });
}

template <class T>
void filter_gradient(const Frame& f) {
  const Tensor filter = f.result(), gradient = f.operand(1);
  const int64_t outputs = filter.dim(0);
  const int64_t group_outputs = outputs / f.op().int_attr("groups");
  const int64_t group_inputs = filter.dim(-1);
  const int64_t inputs = f.operand(0).dim(-1);
  const int64_t depth = filter.count() / outputs;
  Window window(f, gradient, filter.dims().subspan(1, filter.rank() - 2), Window::kForward);
  std::vector<double> sums(filter.count());
  for (int64_t pixel = 0; pixel < gradient.count() / outputs; ++pixel) {
    for (const Cell cell : window.cells(pixel)) {
      for (int64_t output = 0; output < outputs; ++output) {
        const double factor = gradient.data<T>()[pixel * outputs + output];
        const T* x = f.in<T>(0) + cell.pixel * inputs + output / group_outputs * group_inputs;
        double* sum = sums.data() + output * depth + cell.tap * group_inputs;
        for (int64_t input = 0; input < group_inputs; ++input) sum[input] += factor * x[input];
      }
    }
  }
  std::ranges::copy(sums, f.out<T>());
}

}  // namespace

void add_convolution(Kernels& kernels) {
  using enum Window::Direction;
  kernels.add_arithmetic("conv", {convolve<float, kForward>, convolve<double, kForward>});
  kernels.add_arithmetic("conv_transpose",
                         {convolve<float, kTransposed>, convolve<double, kTransposed>});
  kernels.add_arithmetic("conv_filter_gradient", {filter_gradient<float>, filter_gradient<double>});
}

}  // namespace oarlock::reference
