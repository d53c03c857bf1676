// Python's indices, sorted into a rectangular part and the tensors that then pick from it.
#pragma once

#include "api/functions/support.hpp"

namespace oarlock::api {

class Selection {
 public:
  Selection(const Tensor& x, const std::vector<Index>& indices);

  // What the integers, slices and new axes select.
  Tensor part_of(const Tensor& x) const;
  // `x` with `value` broadcast over that part.
  Tensor with_part(const Tensor& x, const Tensor& value) const;
  // Whether that part of `x` would share its elements.
  bool is_view_of(const Tensor& x) const;

  // Tensors of positions or masks, with the first axis of the part that each is for.
  std::vector<Tensor> pickers;
  Shape picked_axes;

 private:
  struct Range {
    int64_t axis;
    TensorOrNumber start;
    TensorOrNumber stop;
    int64_t step = 1;
    bool is_dropped = false;
  };
  struct Operands;

  void add_position(const Tensor& x, int64_t axis, const TensorOrNumber& position);
  void add_slice(const Tensor& x, int64_t axis, const Slice& slice);
  Tensor view_of(const Tensor& x, bool drops_axes) const;
  Tensor cut(const Tensor& x) const;

  boost::container::small_vector<Range, 2> ranges_;
  Shape new_axes_;       // In the part.
  Shape new_axes_in_x_;  // The axis of x before which each goes.
};

}  // namespace oarlock::api
