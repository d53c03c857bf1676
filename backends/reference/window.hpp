// Which input pixels each output pixel of a convolution or a pool reads.
#pragma once

#include <vector>

#include "kernels.hpp"

namespace oarlock::reference {

// Pixels are numbered through the whole batch, and taps through the whole kernel.
struct Cell {
  int64_t pixel;
  int64_t tap;
};

// Turns the cells found for the earlier axes into those that include one more. `along` numbers
// pixels and taps on that axis alone.
void extend_cells(std::vector<Cell>& cells, const std::vector<Cell>& along, int64_t pixels,
                  int64_t taps);

// The image of a pixel of a channels-last tensor, and then its place on each spatial axis.
Dims pixel_position(Tensor image, int64_t pixel);

class Window {
 public:
  enum Direction { kForward, kTransposed };

  // The first operand is the input. `output` is the result, or that result's gradient.
  Window(const Frame& f, Tensor output, Ints kernel, Direction direction);

  // Those that lie inside the image. Valid until the next call.
  const std::vector<Cell>& cells(int64_t output_pixel);
  // The number of taps that lie inside the padded image.
  double padded_count(int64_t output_pixel) const;

 private:
  struct Axis {
    int64_t input, kernel, stride, dilation, pad_start, pad_end;

    // The number of taps of an output that fall before this input position.
    int64_t taps_before(int64_t output, int64_t position) const;
  };

  Tensor result_;
  Direction direction_;
  bool is_empty_ = false;  // The image.
  std::vector<Axis> axes_;
  std::vector<Cell> cells_;
  std::vector<Cell> along_;
};

}  // namespace oarlock::reference
