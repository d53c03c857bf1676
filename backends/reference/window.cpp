#include "window.hpp"

#include <algorithm>

#include "scalars.hpp"

namespace oarlock::reference {

void extend_cells(std::vector<Cell>& cells, const std::vector<Cell>& along, int64_t pixels,
                  int64_t taps) {
  cells.resize(cells.size() * along.size());
  // Backwards, so that no cell is overwritten before its last use.
  for (size_t i = cells.size(); i-- > 0;) {
    const Cell outer = cells[i / along.size()];
    const Cell inner = along[i % along.size()];
    // A pool's kernel can have more taps than an integer counts, but a pool never reads `tap`.
    cells[i] = {outer.pixel * pixels + inner.pixel, kAdd(kMul(outer.tap, taps), inner.tap)};
  }
}

Dims pixel_position(Tensor image, int64_t pixel) {
  Dims position = image.dims().first(image.rank() - 1);
  for (size_t axis = position.size(); axis-- > 0; pixel /= image.dims()[axis]) {
    position[axis] = pixel % image.dims()[axis];
  }
  return position;
}

Window::Window(const Frame& f, Tensor output, Ints kernel, Direction direction)
    : result_(output), direction_(direction) {
  const Op op = f.op();
  for (size_t i = 0; i < kernel.size(); ++i) {
    Axis axis{f.operand(0).dims()[i + 1],   kernel[i], op.ints_attr("strides")[i],
              op.ints_attr("dilations")[i], 0,         0};
    if (op.bool_attr("same")) {
      const int64_t outputs = result_.dims()[i + 1];
      const int64_t windows = direction == kForward ? outputs : axis.input;
      const int64_t covered = direction == kForward ? axis.input : outputs;
      const int64_t reach = (windows - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
      const int64_t padding = std::max<int64_t>(reach - covered, 0);
      axis.pad_start = padding / 2;
      axis.pad_end = padding - axis.pad_start;
    } else {
      axis.pad_start = op.ints_attr("pads")[i];
      axis.pad_end = op.ints_attr("pads")[i + kernel.size()];
    }
    axes_.push_back(axis);
  }
  is_empty_ = f.operand(0).count() == 0;
}

int64_t Window::Axis::taps_before(int64_t output, int64_t position) const {
  const int64_t distance = position - (output * stride - pad_start);
  return distance <= 0 ? 0 : std::min(kernel, (distance - 1) / dilation + 1);
}

const std::vector<Cell>& Window::cells(int64_t output_pixel) {
  if (is_empty_) return cells_;  // No memory bounds its other axes.
  const Dims position = pixel_position(result_, output_pixel);
  cells_.assign(1, {position[0], 0});
  for (size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[i];
    const int64_t output = position[i + 1];
    along_.clear();
    if (direction_ == kForward) {
      const int64_t end = axis.taps_before(output, axis.input);
      for (int64_t tap = axis.taps_before(output, 0); tap < end; ++tap) {
        along_.push_back({output * axis.stride + tap * axis.dilation - axis.pad_start, tap});
      }
    } else {
      for (int64_t tap = 0; tap < axis.kernel; ++tap) {
        const int64_t origin = output + axis.pad_start - tap * axis.dilation;
        if (origin >= 0 && origin % axis.stride == 0 && origin / axis.stride < axis.input) {
          along_.push_back({origin / axis.stride, tap});
        }
      }
    }
    extend_cells(cells_, along_, axis.input, axis.kernel);
  }
  return cells_;
}

double Window::padded_count(int64_t output_pixel) const {
  const Dims position = pixel_position(result_, output_pixel);
  double count = 1;
  for (size_t i = 0; i < axes_.size(); ++i) {
    count *= static_cast<double>(
        axes_[i].taps_before(position[i + 1], axes_[i].input + axes_[i].pad_end));
  }
  return count;
}

}  // namespace oarlock::reference
