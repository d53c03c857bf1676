// Both convolutions. They differ only in the cells that an output pixel reads.
#include "kernels.hpp"
#include "scalars.hpp"
#include "window.hpp"

namespace oarlock::reference {
namespace {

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
  const Window shared_window(f, kernel, kDirection);

  f.parallel(f.result().count() / outputs, kPixelsPerTask, [&](int64_t first, int64_t end) {
    Window window = shared_window;
    for (int64_t pixel = first; pixel < end; ++pixel) {
      const std::vector<Cell>& cells = window.cells(pixel);
      T* y = f.out<T>() + pixel * outputs;
      for (int64_t output = 0; output < outputs; ++output) {
        const T* x = f.in<T>(0) + output / group_outputs * group_inputs;
        const T* weights = filter.data<T>() + output * taps * group_inputs;
        double sum = bias ? bias[output] : 0;
        for (const Cell cell : cells) {
          sum += dot(x + cell.pixel * inputs, weights + cell.tap * group_inputs, group_inputs);
        }
        y[output] = static_cast<T>(sum);
      }
    }
  });
}

}  // namespace

void add_convolution(Kernels& kernels) {
  using enum Window::Direction;
  kernels.add_arithmetic("conv", {convolve<float, kForward>, convolve<double, kForward>});
  kernels.add_arithmetic("conv_transpose",
                         {convolve<float, kTransposed>, convolve<double, kTransposed>});
}

}  // namespace oarlock::reference
