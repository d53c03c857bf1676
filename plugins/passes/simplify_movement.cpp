// Identities of the operations that move, pick or pool elements.
#include <limits>

#include "constant_folding.hpp"
#include "passes.hpp"
#include "reshapes.hpp"
#include "transposes.hpp"

namespace oarlock::passes {
namespace {

bool is_filled_with(Value list, int64_t value) {
  const std::optional<Dims> elements = ints_of(list);
  return elements && all_equal(*elements, value);
}

Value simplify_transpose(Builder& b, Op op) {
  const Value x = op.operand(0);
  return is_identity(perm_of(op)) || transpose_of(x) ? transposed(b, x, perm_of(op)) : Value();
}

Value simplify_shape(Builder& b, Op op) {
  const Op transpose = transpose_of(op.operand(0));
  if (!transpose) return {};
  const Value shape = b("tensor.shape", {transpose.operand(0)});
  return b("tensor.gather", {shape, b.ints(perm_of(transpose))}, {{"axis", 0}});
}

// Picking from what was picked, as in the shape of a tensor that was transposed twice.
Value simplify_gather(Builder& b, Op op) {
  const Op inner = op.operand(0).producer("tensor.gather");
  if (!inner || inner.operand(0).rank() != 1 || inner.operand(1).rank() != 1) return {};
  if (!ints_of(inner.operand(1)) || !ints_of(op.operand(1))) return {};
  const Value indices = folded(b, clone(b, op, {inner.operand(1), op.operand(1)}).result());
  return clone(b, inner, {inner.operand(0), indices}).result();
}

Value simplify_matmul(Builder& b, Op op) {
  for (const size_t side : {0, 1}) {
    const Op transpose = transpose_of(op.operand(side));
    if (!transpose || !swaps_last_two(perm_of(transpose))) continue;
    Values operands{op.operand(0), op.operand(1)};
    operands[side] = transpose.operand(0);
    const std::string_view flag = side == 0 ? "transpose_a" : "transpose_b";
    return clone(b, op, operands, {{flag, !op.bool_attr(flag)}}).result();
  }
  return {};
}

// A squeeze of an unknown dimension is also the check that it is 1, so it has to stay.
bool squeezes_known_units(Op op) {
  return op.is("tensor.squeeze") && all_equal(take(op.operand(0).dims(), op.ints_attr("axes")), 1);
}

bool keeps_shape(Value x, std::span<const TargetAxis> axes) {
  if (axes.size() != x.rank()) return false;
  ExtentTracer tracer;
  for (const int64_t axis : axis_range(0, x.rank())) {
    const TargetAxis& target = axes[axis];
    if (target.is_inferred) continue;
    if (!tracer.same(target.extent, Extent::of(x, axis))) return false;
  }
  return true;
}

Value simplify_reshape(Builder& b, Op op) {
  const Value x = op.operand(0);
  const std::vector<TargetAxis> axes = target_axes(op);
  if (keeps_shape(x, axes)) return x;
  const Op inner = x.producer();
  if (inner.is("tensor.reshape") || inner.is("tensor.unsqueeze") || squeezes_known_units(inner)) {
    const Value source = inner.operand(0);
    if (const std::optional<Dims> shape = constant_shape(source, axes)) {
      return reshape_to(b, source, *shape);
    }
    if (!op.bool_attr("zero_copies")) return clone(b, op, {source, op.operand(1)}).result();
  }
  if (op.operand(1).is_constant()) return {};
  const std::optional<Dims> shape = constant_shape(x, axes);
  return shape ? reshape_to(b, x, *shape) : Value();
}

bool have_same_axes(Op a, Op b) {
  return sorted(a.ints_attr("axes")) == sorted(b.ints_attr("axes"));
}

// Some frameworks pad an image by way of a volume of depth 1.
Value pad_without_unit_axes(Builder& b, Op squeeze, Op pad) {
  const Op unsqueeze = pad.operand(0).producer("tensor.unsqueeze");
  const std::optional<Dims> pads = ints_of(pad.operand(1));
  if (!unsqueeze || !pads || !have_same_axes(squeeze, unsqueeze)) return {};
  Dims kept;
  for (size_t i = 0; i < pads->size(); ++i) {
    const auto axis = static_cast<int64_t>(i % pad.result().rank());
    if (!contains(squeeze.ints_attr("axes"), axis)) {
      kept.push_back((*pads)[i]);
    } else if ((*pads)[i] != 0) {
      return {};
    }
  }
  return clone(b, pad, {unsqueeze.operand(0), b.ints(kept), pad.operand(2)}).result();
}

Value simplify_squeeze(Builder& b, Op op) {
  const Value x = op.operand(0);
  if (op.ints_attr("axes").empty()) return x;
  if (const Op pad = sole_producer(x, "tensor.pad")) return pad_without_unit_axes(b, op, pad);
  const Op inner = x.producer("tensor.unsqueeze");
  return inner && have_same_axes(op, inner) ? inner.operand(0) : Value();
}

Value simplify_unsqueeze(Builder& b, Op op) {
  const Value x = op.operand(0);
  if (op.ints_attr("axes").empty()) return x;
  const Op inner = x.producer();
  if (squeezes_known_units(inner) && have_same_axes(op, inner)) return inner.operand(0);
  if (sole_producer(x, "tensor.reduce") && !inner.bool_attr("keep_dims") &&
      have_same_axes(op, inner)) {
    return clone(b, inner, inner.operands(), {{"keep_dims", true}}).result();
  }
  return {};
}

Value simplify_concat(Builder& b, Op op) {
  // Flattening a long chain one link at a time would take quadratic time.
  constexpr size_t kMostParts = 64;
  if (op.operands().size() == 1) return op.operand(0);
  const int64_t axis = op.int_attr("axis");
  Values parts;
  for (const Value part : op.operands()) {
    const Op inner = sole_producer(part, "tensor.concat");
    if (inner && inner.int_attr("axis") == axis &&
        op.operands().size() + inner.operands().size() <= kMostParts) {
      parts.insert(parts.end(), inner.operands().begin(), inner.operands().end());
    } else if (part.dim(axis) != 0) {
      parts.push_back(part);
    }
  }
  if (parts.empty() || std::ranges::equal(parts, op.operands())) return {};
  return clone(b, op, parts).result();
}

Value simplify_slice(Builder&, Op op) {
  const Value x = op.operand(0);
  const std::optional<Dims> ends = ints_of(op.operand(2));
  if (!ends || !is_filled_with(op.operand(1), 0) || !is_filled_with(op.operand(3), 1)) return {};
  const Dims sizes = take(x.dims(), op.ints_attr("axes"));
  for (size_t i = 0; i < sizes.size(); ++i) {
    const int64_t size = sizes[i] == kUnknownDim ? std::numeric_limits<int64_t>::max() : sizes[i];
    if ((*ends)[i] < size) return {};
  }
  return x;
}

Value simplify_pad(Builder&, Op op) {
  return is_filled_with(op.operand(1), 0) ? op.operand(0) : Value();
}

Value simplify_tile(Builder&, Op op) {
  return is_filled_with(op.operand(1), 1) ? op.operand(0) : Value();
}

Value simplify_broadcast(Builder&, Op op) {
  const Value x = op.operand(0);
  const int64_t count = op.operand(1).dim(0);
  const int64_t offset = static_cast<int64_t>(x.rank()) - count;
  if (count == kUnknownDim || offset < 0) return {};
  ExtentTracer tracer;
  for (int64_t i = 0; i < count; ++i) {
    const std::optional<Extent> size = element_as_extent(op.operand(1), i);
    if (!size || !(size->is(1) || tracer.same(*size, Extent::of(x, i + offset)))) return {};
  }
  return x;
}

Value simplify_reduce(Builder& b, Op op) {
  const Value x = op.operand(0);
  const Ints axes = op.ints_attr("axes");
  if (!all_equal(take(x.dims(), axes), 1)) return {};
  return op.bool_attr("keep_dims") ? x : b("tensor.squeeze", {x}, {{"axes", axes}});
}

Value pool_globally(Builder& b, Op pool) {
  const Value x = pool.operand(0);
  return b(
      "tensor.reduce", {x},
      {{"kind", pool.attr("kind")}, {"axes", axis_range(1, x.rank() - 1)}, {"keep_dims", true}});
}

Value simplify_adaptive_pool(Builder& b, Op op) {
  return is_filled_with(op.operand(1), 1) ? pool_globally(b, op) : Value();
}

Value simplify_pool(Builder& b, Op op) {
  const Value x = op.operand(0);
  const Ints kernel = op.ints_attr("kernel");
  if (op.bool_attr("same") || !all_equal(op.ints_attr("pads"), 0)) return {};
  if (all_equal(kernel, 1) && all_equal(op.ints_attr("strides"), 1)) return x;
  const bool covers_image =
      equal(kernel, x.dims().subspan(1, kernel.size())) && all_equal(op.ints_attr("dilations"), 1);
  return covers_image ? pool_globally(b, op) : Value();
}

Value simplify_resize(Builder&, Op op) {
  const Floats scales = op.floats_attr("scales");
  const bool keeps_size = !op.operand(1) && !scales.empty() &&
                          std::ranges::all_of(scales, [](double scale) { return scale == 1; });
  return keeps_size ? op.operand(0) : Value();
}

// Zeros around an image are what a convolution's own padding reads.
Value simplify_conv(Builder& b, Op op) {
  const Op pad = op.operand(0).producer("tensor.pad");
  if (!pad || op.bool_attr("same") || pad.string_attr("mode") != "constant") return {};
  const std::optional<Dims> added = ints_of(pad.operand(1));
  if (!added || (pad.operand(2) && scalar_of(pad.operand(2)) != 0.0)) return {};
  const size_t rank = pad.result().rank();
  Dims pads = op.ints_attr("pads");
  size_t next = 0;
  for (size_t i = 0; i < added->size(); ++i) {
    const int64_t amount = (*added)[i];
    const bool is_spatial = i % rank != 0 && i % rank != rank - 1;
    if (amount < 0 || amount > std::numeric_limits<int16_t>::max()) return {};
    if (is_spatial) {
      pads[next++] += amount;
    } else if (amount != 0) {
      return {};
    }
  }
  return clone(b, op, {pad.operand(0), op.operand(1), op.operand(2)}, {{"pads", pads}}).result();
}

Value simplify_list_get(Builder&, Op op) {
  const Op list = op.operand(0).producer("tensor.list");
  const std::optional<double> index = scalar_of(op.operand(1));
  return list && index >= 0.0 && *index < static_cast<double>(list.operands().size())
             ? list.operand(static_cast<size_t>(*index))
             : Value();
}

struct Rule {
  std::string_view op;
  Value (*simpler_value)(Builder&, Op);
};

constexpr Rule kRules[] = {
    {"tensor.transpose", simplify_transpose},
    {"tensor.conv", simplify_conv},
    {"tensor.reshape", simplify_reshape},
    {"tensor.matmul", simplify_matmul},
    {"tensor.shape", simplify_shape},
    {"tensor.gather", simplify_gather},
    {"tensor.squeeze", simplify_squeeze},
    {"tensor.unsqueeze", simplify_unsqueeze},
    {"tensor.concat", simplify_concat},
    {"tensor.slice", simplify_slice},
    {"tensor.pad", simplify_pad},
    {"tensor.tile", simplify_tile},
    {"tensor.broadcast", simplify_broadcast},
    {"tensor.reduce", simplify_reduce},
    {"tensor.adaptive_pool", simplify_adaptive_pool},
    {"tensor.pool", simplify_pool},
    {"tensor.resize", simplify_resize},
    {"tensor.list_get", simplify_list_get},
};

}  // namespace

bool simplify_movement(Builder& b, Op op) {
  const Rule* rule = std::ranges::find(kRules, op.name(), &Rule::op);
  const Value simpler = rule == std::end(kRules) ? Value() : rule->simpler_value(b, op);
  if (simpler) replace(b, op, simpler);
  return static_cast<bool>(simpler);
}

}  // namespace oarlock::passes
