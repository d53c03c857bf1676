#include "api/functions/selection.hpp"

#include <algorithm>

#include "api/eager/tracing.hpp"

namespace oarlock::api {
namespace {

// What Paddle writes for a bound that is left out.
constexpr int64_t kFar = INT32_MAX;

// A 0-d integer tensor counts as an integer.
bool is_position(const Tensor& index) { return index.ndim() == 0 && is_integer(index.dtype()); }

TensorOrNumber known_if_possible(const TensorOrNumber& bound) {
  expect<IndexError>(is_integer(bound.dtype()), "an index must be an integer, not ", bound.dtype());
  if (bound.is_number() || bound.tensor().is_traced()) return bound;
  return bound.tensor().item<int64_t>();
}

int64_t axes_taken_by(const Index& index) {
  if (const auto* tensor = std::get_if<Tensor>(&index))
    return tensor->dtype() == DType::kBool ? tensor->ndim() : 1;
  return std::holds_alternative<int64_t>(index) || std::holds_alternative<Slice>(index) ? 1 : 0;
}

}  // namespace

struct Selection::Operands {
  explicit Operands(const Selection& selection) {
    std::vector<TensorOrNumber> firsts, lasts;
    for (const Range& range : selection.ranges_) {
      axes.push_back(range.axis);
      firsts.push_back(range.start);
      lasts.push_back(range.stop);
      steps.push_back(range.step);
      if (range.is_dropped) dropped.push_back(range.axis);
    }
    starts = firsts;
    ends = lasts;
  }

  Shape axes, steps, dropped;
  IntList starts, ends;
};

Selection::Selection(const Tensor& x, const std::vector<Index>& indices) {
  int64_t taken = 0, ellipses = 0;
  for (const Index& index : indices) {
    taken += axes_taken_by(index);
    ellipses += std::holds_alternative<Ellipsis>(index) ? 1 : 0;
  }
  expect<IndexError>(x && taken <= x.ndim(), taken, " indices are too many for ", x);
  expect<IndexError>(ellipses <= 1, "an index can have only one ellipsis");
  int64_t axis = 0, part_axis = 0;
  for (const Index& index : indices) {
    const auto* tensor = std::get_if<Tensor>(&index);
    const int64_t count =
        std::holds_alternative<Ellipsis>(index) ? x.ndim() - taken : axes_taken_by(index);
    if (const auto* position = std::get_if<int64_t>(&index);
        position || (tensor && is_position(*tensor))) {
      add_position(x, axis++, position ? TensorOrNumber(*position) : known_if_possible(*tensor));
      continue;
    }
    if (const auto* slice = std::get_if<Slice>(&index)) add_slice(x, axis, *slice);
    if (std::holds_alternative<NewAxis>(index)) {
      new_axes_.push_back(part_axis++);
      new_axes_in_x_.push_back(axis);
    }
    if (tensor) {
      expect<IndexError>(
          count > 0 && (is_integer(tensor->dtype()) || tensor->dtype() == DType::kBool), *tensor,
          " is neither positions nor a mask");
      pickers.push_back(*tensor);
      picked_axes.push_back(part_axis);
    }
    axis += count;
    part_axis += count;
  }
}

void Selection::add_position(const Tensor& x, int64_t axis, const TensorOrNumber& position) {
  const int64_t length = x.shape()[axis];
  if (!position.is_number()) {
    const Tensor& at = position.tensor();
    ranges_.push_back({axis, at, where(equal(at, -1), kFar, at + 1), 1, true});
    return;
  }
  int64_t at = position.integer();
  expect<IndexError>(length < 0 ? at > -kFar && at < kFar : at >= -length && at < length, "index ",
                     at, " is out of range for axis ", axis, " of ", x);
  if (at < 0 && length >= 0) at += length;
  ranges_.push_back({axis, at, at == -1 ? kFar : at + 1, 1, true});
}

void Selection::add_slice(const Tensor& x, int64_t axis, const Slice& slice) {
  expect(slice.step != 0, "a slice's step cannot be zero");
  if (!slice.start && !slice.stop && slice.step == 1) return;
  const int64_t length = x.shape()[axis], far = std::max(kFar, length + 1);
  const int64_t step = std::clamp(slice.step, -far, far);
  const auto bound = [&](const TensorOrNumber& given, int64_t otherwise) {
    return given ? known_if_possible(given) : TensorOrNumber(otherwise);
  };
  Range range{axis, bound(slice.start, step > 0 ? 0 : -1), bound(slice.stop, step > 0 ? far : -far),
              step};
  if (length >= 0 && range.start.is_number() && range.stop.is_number()) {
    // As Python's slice.indices, but a backward slice that takes element 0 ends at -length - 1.
    const auto clamped = [&](int64_t at) {
      const int64_t lowest = step > 0 ? 0 : -1;
      return std::clamp(at < 0 ? at + length : at, lowest, length + lowest);
    };
    const int64_t start = clamped(range.start.integer()), stop = clamped(range.stop.integer());
    const bool is_empty = step > 0 ? stop <= start : stop >= start;
    range = is_empty ? Range{axis, 0, 0} : Range{axis, start, stop < 0 ? -length - 1 : stop, step};
  }
  ranges_.push_back(std::move(range));
}

bool Selection::is_view_of(const Tensor& x) const {
  return !is_recorded(x) && x.device().is_host() && new_axes_.empty() &&
         std::ranges::all_of(ranges_, [](const Range& range) {
           return range.start.is_number() && range.stop.is_number();
         });
}

Tensor Selection::view_of(const Tensor& x, bool drops_axes) const {
  const Elements& whole = elements_of(x);
  boost::container::small_vector<int64_t, 8> shape, strides;
  int64_t offset = 0;
  auto range = ranges_.begin();
  for (int64_t axis = 0; axis < x.ndim(); ++axis) {
    int64_t length = x.shape()[axis], stride = x.strides()[axis];
    if (range != ranges_.end() && range->axis == axis) {
      const Range& taken = *range++;
      const int64_t start = taken.start.integer(),
                    stop = std::max<int64_t>(taken.stop.integer(), -1);
      offset += start * stride;
      if (taken.is_dropped && drops_axes) continue;
      length = (stop - start + taken.step - (taken.step > 0 ? 1 : -1)) / taken.step;
      if (length > 1) stride *= taken.step;
    }
    shape.push_back(length);
    strides.push_back(stride);
  }
  const auto width = static_cast<int64_t>(size_of(x.dtype()));
  return make_tensor(
      {make_layout(x.dtype(), {shape.data(), shape.size()}, {strides.data(), strides.size()}),
       whole.storage, whole.data + (x.size() == 0 ? 0 : offset * width)});
}

Tensor Selection::cut(const Tensor& x) const {
  const bool is_view = is_view_of(x);
  if (is_view && !(needs_gradient(x) && is_grad_enabled())) return view_of(x, true);
  const Operands given(*this);
  const bool has_steps = given.steps != Shape(given.steps.size(), 1);
  const Tensor view = is_view ? view_of(x, !has_steps) : Tensor();
  const auto run = [&](const Operator& op, std::initializer_list<Argument> arguments,
                       std::initializer_list<Attribute> attributes) {
    return dispatch({op, arguments, attributes}, is_view ? &view : nullptr)[0];
  };
  if (!has_steps) {
    return run({"slice"}, {x, sizes(given.starts), sizes(given.ends)},
               {{"axes", given.axes},
                {"infer_flags", Shape(given.axes.size(), 1)},
                {"decrease_axis", given.dropped}});
  }
  Tensor part =
      run({"strided_slice"}, {x, sizes(given.starts), sizes(given.ends), axes(given.steps)},
          {{"axes", given.axes}});
  return given.dropped.empty() ? part : squeeze(part, given.dropped);
}

Tensor Selection::part_of(const Tensor& x) const {
  Tensor part = ranges_.empty() ? x : cut(x);
  return new_axes_.empty() ? part : unsqueeze(part, new_axes_);
}

Tensor Selection::with_part(const Tensor& x, const Tensor& value) const {
  const Operands given(*this);
  return call(
      {"set_value_with_tensor"},
      {x, value, sizes(given.starts), sizes(given.ends), axes(given.steps)},
      {{"axes", given.axes}, {"decrease_axes", given.dropped}, {"none_axes", new_axes_in_x_}});
}

}  // namespace oarlock::api
