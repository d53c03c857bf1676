// Functions that rearrange, join, cut or repeat elements.

#include <algorithm>

#include "api/functions/support.hpp"

namespace oarlock {

using namespace api;

namespace {

std::vector<Tensor> as_vector(const TensorList& list) { return {list.begin(), list.end()}; }

// A shared function would not know the length of the axis, and so could not check this.
void check_sections(const Tensor& x, const IntList& sections, int64_t axis) {
  const int64_t length = x.shape()[axis];
  if (length < 0 || sections.traced()) return;
  int64_t left = length;
  for (const int64_t section : sections.values()) {
    expect(section >= -1 && section <= left, "split: ", Ints(sections.values()),
           " are not parts of ", length);
    left -= std::max<int64_t>(section, 0);
  }
  const auto open_count = std::ranges::count(sections.values(), -1);
  expect(open_count == 1 || (open_count == 0 && left == 0), "split: ", Ints(sections.values()),
         " do not add up to ", length);
}

}  // namespace

Tensor shape(const Tensor& input) {
  if (state_of(input).traced) return call({"shape64", kNoGradient}, {input});
  return to_tensor(input.shape());
}

Tensor numel(const Tensor& x) {
  if (state_of(x).traced) return call({"numel", kNoGradient}, {x});
  return as_tensor(x.size(), DType::kI64);
}

Tensor reshape(const Tensor& x, const IntList& shape) {
  return call({.name = "reshape", .shares_elements = true}, {x, sizes(shape)});
}

Tensor flatten(const Tensor& x, int64_t start_axis, int64_t stop_axis) {
  return call({.name = "flatten", .shares_elements = true}, {x},
              {{"start_axis", start_axis}, {"stop_axis", stop_axis}});
}

Tensor squeeze(const Tensor& x, const IntList& axis) {
  // Only axes that do go are named, so that the rank never depends on a run.
  Shape named, dropped;
  for (const int64_t each : axis.values())
    named.push_back(resolve_axis("squeeze", each, std::max<int64_t>(x.ndim(), 1)));
  for (int64_t i = 0; i < x.ndim(); ++i) {
    const bool is_named = std::ranges::count(named, i) > 0;
    if (x.shape()[i] == 1 ? is_named || named.empty() : is_named && x.shape()[i] < 0)
      dropped.push_back(i);
  }
  if (dropped.empty()) return call({"assign", "SqueezeGradNode", true}, {x});
  return call({.name = "squeeze", .shares_elements = true}, {x, axes(dropped)});
}

Tensor unsqueeze(const Tensor& x, const IntList& axis) {
  return call({.name = "unsqueeze", .shares_elements = true}, {x, axes(axis.values())});
}

Tensor transpose(const Tensor& x, const IntList& perm) {
  return call({"transpose"}, {x}, {{"perm", perm.values()}});
}

Tensor concat(const std::vector<Tensor>& x, int64_t axis) {
  return call({"concat"}, {x, integer(axis)});
}

Tensor stack(const std::vector<Tensor>& x, int64_t axis) {
  return call({"stack"}, {x}, {{"axis", axis}});
}

std::vector<Tensor> split(const Tensor& x, const IntList& num_or_sections, int64_t axis) {
  if (num_or_sections.is_single()) return chunk(x, num_or_sections.values()[0], axis);
  axis = resolve_axis("split", axis, x.ndim());
  check_sections(x, num_or_sections, axis);
  return as_vector(call_all({"split"}, {x, sizes(num_or_sections), integer(axis)}));
}

std::vector<Tensor> chunk(const Tensor& x, int64_t chunks, int64_t axis) {
  axis = resolve_axis("split", axis, x.ndim());
  return as_vector(call_all({"split_with_num"}, {x, integer(axis)}, {{"num", chunks}}));
}

std::vector<Tensor> unbind(const Tensor& input, int64_t axis) {
  return as_vector(call_all({"unbind"}, {input}, {{"axis", axis}}));
}

Tensor tile(const Tensor& x, const IntList& repeat_times) {
  return call({"tile"}, {x, sizes(repeat_times)});
}

Tensor repeat_interleave(const Tensor& x, const TensorOrNumber& repeats,
                         std::optional<int64_t> axis) {
  const Tensor input = axis ? x : flatten(x);
  const Attribute along("axis", axis.value_or(0));
  expect<DTypeError>(is_integer(repeats.dtype()), "repeat_interleave: repeats must be integers");
  if (repeats.is_number())
    return call({"repeat_interleave"}, {input}, {{"repeats", repeats.integer()}, along});
  return call({"repeat_interleave_with_tensor_index"}, {input, repeats.tensor()}, {along});
}

Tensor expand(const Tensor& x, const IntList& shape) { return call({"expand"}, {x, sizes(shape)}); }
Tensor broadcast_to(const Tensor& x, const IntList& shape) { return expand(x, shape); }

Tensor expand_as(const Tensor& x, const Tensor& y) {
  if (state_of(y).traced) return expand(x, shape(y));
  return call({"expand", "ExpandAsGradNode"}, {x, sizes(y.shape())});
}

Tensor flip(const Tensor& x, const IntList& axis) {
  return call({"flip"}, {x}, {{"axis", axis.values()}});
}

Tensor roll(const Tensor& x, const IntList& shifts, const IntList& axis) {
  return call({"roll"}, {x, sizes(shifts)}, {{"axis", axis.values()}});
}

Tensor slice(const Tensor& input, const IntList& axes, const IntList& starts, const IntList& ends) {
  return call({"slice"}, {input, sizes(starts), sizes(ends)},
              {{"axes", axes.values()}, {"infer_flags", Shape(axes.values().size(), 1)}});
}

Tensor strided_slice(const Tensor& x, const IntList& axes, const IntList& starts,
                     const IntList& ends, const IntList& strides) {
  return call({"strided_slice"}, {x, sizes(starts), sizes(ends), api::axes(strides.values())},
              {{"axes", axes.values()}});
}

}  // namespace oarlock
