// Resizing images and sampling them at given points.

#include <algorithm>

#include "lowering/window.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

std::vector<double> scales_of(Op op, int64_t axes) {
  const Floats fixed = op.floats_attr("scale");
  std::vector<double> scales(fixed.begin(), fixed.end());
  if (op.operand(3)) {
    scales = known_numbers(op.operand(3));
    if (scales.empty()) unsupported("scale_tensor must be a constant unless corners are aligned");
  }
  if (std::any_of(scales.begin(), scales.end(), [](double scale) { return scale <= 0; })) return {};
  if (scales.size() == 1) scales.resize(axes, scales[0]);
  return scales;
}

// One of the two is given.
struct NewSize {
  Value size;
  std::vector<double> scales;
};

NewSize new_size_of(Op op, Value x) {
  const int64_t axes = rank_of(x) - 2;
  Value size;
  std::vector<double> scales;
  if (op.operand(2) || op.operand(1)) {
    size = reshape(int_tensor(op.operand(2) ? op.operand(2) : op.operand(1)), {axes});
  } else if (op.bool_attr("legacy_scale") || (op.operand(3) && op.bool_attr("align_corners"))) {
    // Here the scale decides nothing but the size.
    const Floats listed = op.floats_attr("scale");
    const Value scale = op.operand(3) ? cast(op.operand(3), DType::kF32)
                                      : constant(DType::kF32, {std::ssize(listed)}, listed);
    size = reshape(cast(pack(dims(x, 1, axes + 1)) * scale, DType::kI64), {axes});
  } else if (scales = scales_of(op, axes); scales.empty()) {
    const Dims all{op.int_attr("out_d"), op.int_attr("out_h"), op.int_attr("out_w")};
    size = builder().ints(Ints(all).last(axes));
  }
  return {size, scales};
}

Value interpolate(Op op) {
  const int64_t axes = rank_of(op.operand(0)) - 2;
  require(axes >= 1 && axes <= 3, "expected a rank from 3 to 5, got ", op.operand(0).type());
  const Value x = to_channels_last(op, op.operand(0), axes);
  const auto [size, scales] = new_size_of(op, x);

  // Paddle's kernels go by this attribute and not by the operator's name.
  const std::string_view method = op.string_attr("interp_method");
  const std::string_view kind = method == "nearest"   ? method
                                : method == "bicubic" ? "cubic"
                                                      : "linear";
  const bool corners = op.bool_attr("align_corners");
  const bool centres = kind == "cubic" || (kind == "linear" && op.int_attr("align_mode") == 0);
  const char* coordinates = corners ? "align_corners" : centres ? "half_pixel" : "asymmetric";
  const char* rounding = kind == "nearest" && corners ? "half_up" : "floor";
  return from_channels_last(op, emit("resize", {x, size},
                                     {{"kind", kind},
                                      {"coordinates", coordinates},
                                      {"scales", scales},
                                      {"rounding", rounding}}));
}

// [output, input]: the filter widens with `step`, so that every pixel counts when shrinking.
Value antialiasing_weights(const Size& input, const Size& output, Value step, bool cubic) {
  const Value centres = unsqueeze((iota(output, step.dtype()) + 0.5) * step, {1});
  const Value d = apply("abs", (iota(input, step.dtype()) + 0.5 - centres) / maximum(step, 1));
  const Value weights = cubic ? select(less(d, 1), (d * 1.5 - 2.5) * d * d + 1,
                                       select(less(d, 2), (((d - 5) * d + 8) * d - 4) * -0.5, 0))
                              : maximum(1 - d, 0);
  return weights / reduce(weights, "sum", {1}, true);
}

Value interpolate_antialiased(Op op) {
  Value y = to_channels_last(op, op.operand(0), 2);
  const auto [size, scales] = new_size_of(op, y);
  require(size || scales.size() == 2, "scale must have 2 elements");
  const DType dtype = y.dtype() == DType::kF64 ? DType::kF64 : DType::kF32;
  const auto real = [&](const Term& number) { return number.as(dtype); };
  for (const int64_t axis : {2, 1}) {
    const Size input = dim(y, axis);
    const Size output =
        size ? sizes_of(size, 2)[axis - 1] : Size(Term(input).as(DType::kF64) * scales[axis - 1]);
    Value step = size ? real(input) / real(output) : real(1 / scales[axis - 1]);
    if (op.bool_attr("align_corners")) {
      step = real(if_equal(output, 1, 0, input - 1)) / real(larger(output - 1, 1));
    }
    const Value weights =
        antialiasing_weights(input, output, step, op.string_attr("interp_method") == "bicubic");
    y = move_axis(matmul(move_axis(y, axis, -1), cast(weights, y.dtype()), false, true), -1, axis);
  }
  return from_channels_last(op, y);
}

std::string interpolation_signature(std::string_view methods, std::string_view method) {
  return cat(R"(x, out_size?, size_tensor?, scale_tensor?; data_format: string = "NCHW", )"
             "out_d: int = 0, out_h: int = 0, out_w: int = 0, scale: floats = [], interp_method: ",
             methods, " = \"", method,
             "\", align_corners: bool = true, align_mode: int = 1, legacy_scale: bool = false");
}

// Moves each point to the centre of the pixel that Paddle 2 picks, so that no tie is left.
Value snap_to_pixels(Op op, Value grid) {
  const Value x = op.operand(0);
  Sizes sizes = dims(x, 2);
  std::reverse(sizes.begin(), sizes.end());
  const Value size = cast(pack(sizes), grid.dtype());
  const bool corners = op.bool_attr("align_corners");
  const Value span = corners ? size - 1 : size;
  const double shift = corners ? 0 : 0.5;
  Value pixel = (grid + 1) * (span * 0.5) - shift;
  if (op.string_attr("padding_mode") == "reflection") {
    const Value phase = binary("mod", apply("abs", pixel + shift), maximum(span, 1) * 2);
    pixel = minimum(phase, span * 2 - phase) - shift;
  }
  if (op.string_attr("padding_mode") != "zeros") pixel = clamp(pixel, 0, size - 1);
  return (round_ties_away(pixel) + shift) * 2 / maximum(span, 1) - 1;
}

Value grid_sample(Op op) {
  const bool nearest = op.string_attr("mode") == "nearest";
  Value grid = op.operand(1);
  if (nearest && op.bool_attr("ties_away")) grid = snap_to_pixels(op, grid);
  const Value y = emit("grid_sample", {move_axis(op.operand(0), 1, -1), grid},
                       {{"kind", nearest ? "nearest" : "linear"},
                        {"padding", op.attr("padding_mode")},
                        {"align_corners", op.attr("align_corners")}});
  return move_axis(y, -1, 1);
}

Value affine_grid(Op op) {
  const Value theta = op.operand(0);
  require_rank(theta, 3, "input");
  const Sizes shape = sizes_of(result_shape(op, op.operand(1)));
  require(shape.size() == 4 || shape.size() == 5, "output_shape must have 4 or 5 elements");
  const Sizes size(shape.begin() + 2, shape.end());
  const int64_t axes = std::ssize(size);
  Values coordinates;
  for (int64_t axis = axes - 1; axis >= 0; --axis) {
    const Value twice = iota(size[axis], theta.dtype()) * 2;
    const Value steps = op.bool_attr("align_corners") ? twice / larger(size[axis] - 1, 1)
                                                      : (twice + 1) / size[axis];
    coordinates.push_back(broadcast(along_axis(steps - 1, axis, axes), size));
  }
  coordinates.push_back(filled(theta.dtype(), size, 1));
  const Value points = merge_axes(stack(coordinates, -1), 0, axes);
  return split_axis(matmul(points, theta, false, true), 1, size);
}

}  // namespace

void add_resampling(Operators& ops) {
  for (const char* method : {"nearest", "linear", "bilinear", "trilinear", "bicubic"}) {
    ops.add(cat(method, "_interp"),
            interpolation_signature("nearest|linear|bilinear|trilinear|bicubic", method),
            "Resizes. `scale_tensor` must be a constant unless corners are aligned. `legacy_scale` "
            "steps by input / output, as Paddle 1 does.",
            interpolate);
  }
  ops.add("interp_antialias", interpolation_signature("bilinear|bicubic", "bilinear"),
          "Resizes images with a filter that widens as they shrink.", interpolate_antialiased);
  ops.add("grid_sample",
          R"(x, grid; mode: bilinear|nearest = "bilinear", )"
          R"(padding_mode: zeros|border|reflection = "zeros", align_corners: bool = true, )"
          "ties_away: bool = false",
          "Samples at points in [-1, 1]. `ties_away` rounds as Paddle 2 does.", grid_sample);
  ops.add("affine_grid", "input, output_shape; align_corners: bool = true",
          "The points for `grid_sample` that affine maps give.", affine_grid);
}

}  // namespace oarlock::paddle
