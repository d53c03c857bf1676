// Pooling with a fixed window, and to a fixed size.
#include <algorithm>
#include <cmath>

#include "convert.hpp"
#include "kernels.hpp"
#include "scalars.hpp"
#include "window.hpp"

namespace oarlock::reference {
namespace {

template <class T>
class Pooler {
 public:
  explicit Pooler(const Frame& f)
      : x_(f.in<T>(0)),
        y_(f.out<T>()),
        channels_(f.result().dim(-1)),
        is_max_(f.op().string_attr("kind") == "max"),
        lowest_(lowest_of(f.stored_dtype(0))) {}

  void write(int64_t pixel, const std::vector<Cell>& cells, double divisor) const {
    for (int64_t channel = 0; channel < channels_; ++channel) {
      double total = !is_max_ ? 0 : cells.empty() ? lowest_ : -HUGE_VAL;
      for (const Cell cell : cells) {
        const double value = x_[cell.pixel * channels_ + channel];
        total = is_max_ ? kMax(total, value) : total + value;
      }
      y_[pixel * channels_ + channel] = static_cast<T>(is_max_ ? total : total / divisor);
    }
  }

 private:
  const T* x_;
  T* y_;
  int64_t channels_;
  bool is_max_;
  double lowest_;
};

int64_t pixel_count(Tensor image) { return image.count() / image.dim(-1); }

template <class T>
void pool(const Frame& f) {
  const bool count_padding = f.op().bool_attr("count_padding");
  const Pooler<T> pooler(f);
  Window window(f, f.result(), f.op().ints_attr("kernel"), Window::kForward);
  for (int64_t pixel = 0, count = pixel_count(f.result()); pixel < count; ++pixel) {
    const std::vector<Cell>& cells = window.cells(pixel);
    pooler.write(pixel, cells,
                 count_padding ? window.padded_count(pixel) : static_cast<double>(cells.size()));
  }
}

template <class T>
void pool_gradient(const Frame& f) {
  const bool is_max = f.op().string_attr("kind") == "max";
  const bool count_padding = f.op().bool_attr("count_padding");
  const int64_t channels = f.result().dim(-1);
  Window window(f, f.operand(1), f.op().ints_attr("kernel"), Window::kForward);
  std::vector<double> sums(f.result().count());
  for (int64_t pixel = 0, count = pixel_count(f.operand(1)); pixel < count; ++pixel) {
    const std::vector<Cell>& cells = window.cells(pixel);
    const double divisor =
        count_padding ? window.padded_count(pixel) : static_cast<double>(cells.size());
    for (int64_t channel = 0; channel < channels && !cells.empty(); ++channel) {
      const double gradient = f.in<T>(1)[pixel * channels + channel];
      const auto place = [&](Cell cell) { return cell.pixel * channels + channel; };
      if (is_max) {
        const auto is_less = [](T a, T b) { return !std::isnan(a) && !(b <= a); };
        const auto value = [&](Cell cell) { return f.in<T>(0)[place(cell)]; };
        sums[place(*std::ranges::max_element(cells, is_less, value))] += gradient;
      } else {
        for (const Cell cell : cells) sums[place(cell)] += gradient / divisor;
      }
    }
  }
  std::ranges::copy(sums, f.out<T>());
}

template <class T>
void adaptive_pool(const Frame& f) {
  const Pooler<T> pooler(f);
  std::vector<Cell> cells;
  std::vector<Cell> along;
  for (int64_t pixel = 0, count = pixel_count(f.result()); pixel < count; ++pixel) {
    const Dims position = pixel_position(f.result(), pixel);
    cells.assign(1, {position[0], 0});
    for (size_t axis = 1; axis < position.size(); ++axis) {
      const int64_t inputs = f.operand(0).dims()[axis];
      const int64_t outputs = f.result().dims()[axis];
      const int64_t end = ((position[axis] + 1) * inputs + outputs - 1) / outputs;
      along.clear();
      for (int64_t i = position[axis] * inputs / outputs; i < end; ++i) along.push_back({i, 0});
      extend_cells(cells, along, inputs, 1);
    }
    pooler.write(pixel, cells, static_cast<double>(cells.size()));
  }
}

}  // namespace

void add_pooling(Kernels& kernels) {
  kernels.add_arithmetic("pool", {pool<float>, pool<double>});
  kernels.add_arithmetic("pool_gradient", {pool_gradient<float>, pool_gradient<double>});
  kernels.add_arithmetic("adaptive_pool", {adaptive_pool<float>, adaptive_pool<double>});
}

}  // namespace oarlock::reference
