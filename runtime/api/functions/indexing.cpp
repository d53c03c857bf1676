// x[...] and x[...] = value. As in Paddle, integers are applied before tensors of positions.

#include <algorithm>
#include <numeric>

#include "api/functions/selection.hpp"

namespace oarlock {

using namespace api;

namespace {

// As in NumPy, leading axes of size 1 may be more than the target has.
Tensor with_rank_up_to(Tensor value, int64_t rank) {
  while (value.ndim() > rank && value.shape()[0] == 1) value = squeeze(value, 0);
  expect(value.ndim() <= rank, "cannot write ", value, " to a selection of rank ", rank);
  return value;
}

// The picked axes come first, and each is picked by a tensor of positions.
class Picking {
 public:
  Picking(const Selection& selection, const Tensor& part) {
    for (size_t i = 0; i < selection.pickers.size(); ++i) {
      const Tensor& picker = selection.pickers[i];
      const int64_t axis = selection.picked_axes[i];
      if (picker.dtype() == DType::kBool) {
        add_mask(picker, part, axis);
      } else {
        add_positions(cast(picker, DType::kI64), part, axis);
      }
    }
    const bool are_adjacent = order_.back() - order_[0] + 1 == std::ssize(order_);
    axes_before_ = are_adjacent ? order_[0] : 0;
    for (int64_t axis = 0; axis < part.ndim(); ++axis) {
      if (std::ranges::count(order_, axis) == 0) order_.push_back(axis);
    }
    if (columns_.size() == 1) return;
    Tensor model = zeros_like(columns_[0]);
    for (const Tensor& column : columns_) model = model * column;
    for (Tensor& column : columns_) column = expand_as(column, model);
  }

  Tensor read(const Tensor& part) const {
    const Tensor picked = gather_nd(permuted(part, order_), stack(columns_, -1));
    return permuted(picked, result_order(picked.ndim()));
  }

  Tensor written(const Tensor& part, Tensor value) const {
    const int64_t rank = part.ndim() - std::ssize(columns_) + columns_[0].ndim();
    value = with_rank_up_to(value, rank);
    if (axes_before_ > 0 && value.ndim() > 0) {
      while (value.ndim() < rank) value = unsqueeze(value, 0);
      value = permuted(value, inverse_of(result_order(rank)));
    }
    return permuted(index_put(permuted(part, order_), columns_, value), inverse_of(order_));
  }

 private:
  static Tensor permuted(const Tensor& x, const Shape& order) {
    return std::ranges::is_sorted(order) ? x : transpose(x, order);
  }

  static Shape inverse_of(const Shape& order) {
    Shape inverse(order.size());
    for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
    return inverse;
  }

  // Adjacent picked axes give way to the positions' axes where they stood.
  Shape result_order(int64_t rank) const {
    Shape order(rank);
    std::iota(order.begin(), order.end(), 0);
    const auto end_of_positions = order.begin() + columns_[0].ndim();
    std::rotate(order.begin(), end_of_positions, end_of_positions + axes_before_);
    return order;
  }

  void add_mask(const Tensor& mask, const Tensor& part, int64_t axis) {
    const Tensor found = nonzero(mask);
    for (int64_t i = 0; i < mask.ndim(); ++i) {
      const int64_t given = mask.shape()[i], length = part.shape()[axis + i];
      expect<IndexError>(given == length || given < 0 || length < 0, "the mask ", mask,
                         " does not fit axis ", axis + i, " of ", part);
      columns_.push_back(get_item(found, {Slice(), i}));
      order_.push_back(axis + i);
    }
  }

  void add_positions(const Tensor& positions, const Tensor& part, int64_t axis) {
    if (!positions.is_traced() && positions.size() > 0 && part.shape()[axis] >= 0) {
      const int64_t length = part.shape()[axis];
      for (const int64_t extreme :
           {min(positions).item<int64_t>(), max(positions).item<int64_t>()}) {
        expect<IndexError>(extreme >= -length && extreme < length, "index ", extreme,
                           " is out of range for axis ", axis, " of ", part);
      }
    }
    columns_.push_back(positions);
    order_.push_back(axis);
  }

  std::vector<Tensor> columns_;
  Shape order_;
  int64_t axes_before_ = 0;
};

}  // namespace

Tensor get_item(const Tensor& x, const std::vector<Index>& indices) {
  const Selection selection(x, indices);
  Tensor part = selection.part_of(x);
  if (selection.pickers.empty()) return part;
  const Tensor& first = selection.pickers[0];
  if (first.dtype() == DType::kBool && first.shape() == part.shape())
    return masked_select(part, first);
  return Picking(selection, part).read(part);
}

void set_item(const Tensor& x, const std::vector<Index>& indices, const TensorOrNumber& value) {
  const Selection selection(x, indices);
  const Tensor given = as_tensor(value, x.dtype());
  const auto new_part = [&](const Tensor& part) {
    if (selection.pickers.empty()) return with_rank_up_to(given, part.ndim());
    return Picking(selection, part).written(part, given);
  };
  const bool is_recorded = is_grad_enabled() && (needs_gradient(x) || needs_gradient(given));
  if (is_recorded || given.is_traced() || !selection.is_view_of(x)) {
    return x.update([&](const Tensor& before) {
      return selection.with_part(before, new_part(selection.part_of(before)));
    });
  }
  const Tensor part = selection.part_of(x), elements = new_part(part);
  part.set_value(elements.shape() == part.shape() ? elements : expand(elements, part.shape()));
}

}  // namespace oarlock
