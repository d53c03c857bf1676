// Gradients of both convolutions, each of which is the other's transpose.
#include <algorithm>

#include "gradients/rules.hpp"

namespace oarlock::tensor {
namespace {

Term kernel_of(Term filter) { return filter.sizes(spatial_axes(filter)); }

Dims zeros(size_t count) { return Dims::filled(count, 0); }

// Those of the window and the groups.
Attrs window_attrs(Op op) {
  Attrs attrs = attrs_of(op);
  std::erase_if(attrs, [](const NamedAttr& attr) { return attr.name == "output_padding"; });
  return attrs;
}

// From [groups * a, ..., b] to [groups * b, ..., a].
Term swap_channels(Term x, int64_t groups) {
  const int64_t last = std::ssize(x.dims()) - 1;
  const auto swapped = [](int64_t first, int64_t end) {
    Dims perm = axis_range(0, end + 1);
    std::swap(perm[first], perm[end]);
    return perm;
  };
  if (groups == 1) return x.transpose(swapped(0, last));
  const Term kernel = kernel_of(x), rows = x.size(0) / static_cast<double>(groups);
  return x.reshape(concat({x.ints({groups}), rows, kernel, x.size(last)}))
      .transpose(swapped(1, last + 1))
      .reshape(concat({x.size(last) * static_cast<double>(groups), kernel, rows}));
}

Term pad_image(Term image, Term starts, Term ends) {
  const Term none = image.ints({0});
  return image("pad", {concat({none, starts, none, none, ends, none})});
}

Term image_gradient(Op conv, Term x, Term filter, Term g) {
  const Dims axes = spatial_axes(x);
  const bool same = conv.bool_attr("same");
  const Ints strides = conv.ints_attr("strides");
  // The last cells may be read by no window. Where it is not known how many, the most are assumed.
  Dims unread = zeros(axes.size());
  bool is_exact = !same;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t size = x.dim(axes[i]), taps = filter.dim(axes[i]);
    if (same || size == kUnknownDim || taps == kUnknownDim) {
      unread[i] = strides[i] - 1;
      is_exact = is_exact && strides[i] == 1;
    } else {
      const Ints pads = conv.ints_attr("pads");
      const int64_t extent = (taps - 1) * conv.ints_attr("dilations")[i] + 1;
      unread[i] = (size + pads[i] + pads[i + axes.size()] - extent) % strides[i];
    }
  }
  Attrs attrs = attrs_of(conv);
  attrs.insert(attrs.end(), {{"output_padding", unread}, {"same", false}});
  if (same) attrs.push_back({"pads", zeros(2 * axes.size())});
  const Term spread = g("conv_transpose", {swap_channels(filter, conv.int_attr("groups"))}, attrs);
  if (is_exact) return spread;
  const Term starts =
      same ? padding_of(conv, x, kernel_of(filter)).starts : x.ints(zeros(axes.size()));
  return spread.slice(axes, starts, starts + x.sizes(axes));
}

void bias_gradient(Backward& b) {
  b.give(2,
         [&] { return b.g().reduce("sum", axis_range(0, std::ssize(b.g().dims()) - 1), false); });
}

}  // namespace

Padding padding_of(Op op, Term image, Term kernel) {
  const Dims axes = spatial_axes(image);
  if (!op.bool_attr("same")) {
    const Ints pads = op.ints_attr("pads");
    return {image.ints(pads.first(axes.size())), image.ints(pads.last(axes.size()))};
  }
  const Term sizes = image.sizes(axes), strides = image.ints(op.ints_attr("strides"));
  const Term extent = (kernel - 1) * image.ints(op.ints_attr("dilations")) + 1;
  const Term total = maximum(((sizes + strides - 1) / strides - 1) * strides + extent - sizes, 0);
  return {total / 2, total - total / 2};
}

void conv_gradient(Backward& b) {
  b.give(0, [&] { return image_gradient(b.op(), b.x(), b.x(1), b.g()); });
  b.give(1, [&] {
    return b.x()("conv_filter_gradient", {b.g(), kernel_of(b.x(1))}, attrs_of(b.op()));
  });
  bias_gradient(b);
}

void conv_transpose_gradient(Backward& b) {
  const Op op = b.op();
  const int64_t groups = op.int_attr("groups");
  Attrs attrs = window_attrs(op);
  Term g = b.g();
  const Ints extra = op.bool_attr("same") ? Ints() : op.ints_attr("output_padding");
  if (!std::ranges::equal(extra, op.ints_attr("strides").first(extra.size()), std::less())) {
    // A whole stride of output padding would be taken for one more window.
    const Padding padding = padding_of(op, g, {});
    g = pad_image(g, padding.starts, padding.ends - g.ints(extra));
    attrs.push_back({"pads", zeros(2 * extra.size())});
  }
  b.give(0, [&] { return g("conv", {swap_channels(b.x(1), groups)}, attrs); });
  b.give(1, [&] {
    return swap_channels(g("conv_filter_gradient", {b.x(), kernel_of(b.x(1))}, attrs), groups);
  });
  bias_gradient(b);
}

// The batch takes the place of the channels, and the result's gradient that of the filter.
Values decompose_conv_filter_gradient(Builder& builder, Op op) {
  const Term x(builder, op.operand(0)), g(builder, op.operand(1)), kernel(builder, op.operand(2));
  const Dims axes = spatial_axes(x);
  const int64_t groups = op.int_attr("groups"), last = std::ssize(x.dims()) - 1;
  const Padding padding = padding_of(op, x, kernel);
  const Term padded = pad_image(x, padding.starts, padding.ends);
  const Term by_channel = swap_channels(swap_channels(swap_channels(padded, 1), groups), 1);
  const Term taps = by_channel("conv", {swap_channels(g, 1)},
                               {{"strides", op.attr("dilations")},
                                {"dilations", op.attr("strides")},
                                {"pads", zeros(2 * axes.size())},
                                {"groups", groups}});
  const Term filter = swap_channels(taps.slice(axes, x.ints(zeros(axes.size())), kernel), 1);
  return {
      filter.reshape(concat({g.size(last), kernel, x.size(last) / static_cast<double>(groups)}))};
}

}  // namespace oarlock::tensor
