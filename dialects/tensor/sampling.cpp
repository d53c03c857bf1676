// Operators that give an image another size.
#include <cmath>

#include "checks.hpp"
#include "gradients/rules.hpp"
#include "records.hpp"

namespace oarlock::tensor {
namespace {

void set_image_result(ShapeQuery& q, Tensor x, int64_t batch, Ints size) {
  Dims dims{batch};
  for (size_t axis = 0; axis < size.size(); ++axis) {
    require(x.dims()[axis + 1] != 0 || element_count(size) <= 0, "the image ", x,
            " is empty, and cannot fill ", AsShape{size});
    dims.push_back(size[axis]);
  }
  dims.push_back(x.dim(-1));
  q.set_result(x.dtype(), dims);
}

void adaptive_pool_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "the image", Accepts::kFloats);
  const Dims size = size_list(q, 1, "the size", spatial_rank(x));
  set_image_result(q, x, x.dim(0), size);
}

int64_t scaled(int64_t size, double scale) {
  if (size == kUnknownDim) return kUnknownDim;
  const float product = static_cast<float>(size) * static_cast<float>(scale);
  require(product < 0x1p63F, "a dimension of ", size, " * ", scale, " is too large");
  return static_cast<int64_t>(product);
}

void resize_rule(ShapeQuery& q) {
  const bool copies = q.op().string_attr("kind") == "nearest";
  const Tensor x = operand(q, 0, "the image", copies ? Accepts::kAny : Accepts::kFloats);
  const size_t spatial = spatial_rank(x);
  const Floats scales = q.op().floats_attr("scales");
  require(q.operand(1) || !scales.empty(), "there is neither a size nor scales");
  require(scales.empty() || scales.size() == spatial, "the image ", x, " needs ", spatial,
          " scales, but there are ", scales.size());
  for (const double scale : scales) {
    require(scale > 0 && std::isnormal(static_cast<float>(scale)),
            "a scale must be positive and finite, but is ", scale);
  }
  Dims size = q.operand(1) ? size_list(q, 1, "the size", spatial) : Dims();
  for (size_t axis = size.size(); axis < spatial; ++axis) {
    size.push_back(scaled(x.dims()[axis + 1], scales[axis]));
  }
  set_image_result(q, x, x.dim(0), size);
}

void grid_sample_rule(ShapeQuery& q) {
  const Tensor x = operand(q, 0, "the image", Accepts::kFloats);
  const size_t spatial = spatial_rank(x);
  Dims wanted = Dims::filled(x.rank(), kUnknownDim);
  wanted[0] = x.dim(0);
  wanted.back() = static_cast<int64_t>(spatial);
  check_operand(q, 1, "the grid", x, wanted);
  const Tensor grid = q.operand(1);
  set_image_result(q, x, better_known(x.dim(0), grid.dim(0)), grid.dims().subspan(1, spatial));
}

}  // namespace

void add_sampling(Registrar& registrar) {
  registrar.add_op({.name = "tensor.adaptive_pool",
                    .signature = "x, $size; kind: max|mean",
                    .doc = "Pools to a size. Output i covers the cells from floor(i * in / out) up "
                           "to ceil((i + 1) * in / out).",
                    .shape_rule = adaptive_pool_rule,
                    .gradient = rule(adaptive_pool_gradient),
                    .samples = R"(
f32[2,7,8,19], i64[2] = [3, 4] {kind = "mean"}
f32[1,3,5,2], i64[2] = [4, 1] {kind = "max"}
f32[2,9,3], i64[1] = [4] {kind = "max"}
f32[1,4,5,3,2], i64[3] = [2, 2, 2] {kind = "mean"}
f32[0,4,4,2], i64[2] = [2, 2] {kind = "mean"})"});
  registrar.add_op({.name = "tensor.resize",
                    .signature = "x, $size?; kind: nearest|linear|cubic, "
                                 "coordinates: asymmetric|half_pixel|align_corners, "
                                 R"(scales: floats = [], rounding: floor|half_up = "floor")",
                    .doc = "Interpolates to a size, or else to trunc(in * scale).",
                    .shape_rule = resize_rule,
                    .gradient = rule(resize_gradient),
                    .samples = R"(
f32[2,3,4,19] {kind = "nearest", coordinates = "asymmetric", scales = [2.0, 2.0]}
f32[1,5,7,3] {kind = "nearest", coordinates = "half_pixel", scales = [1.7, 0.6]}
f32[1,5,4,3], i64[2] = [9, 3] {kind = "nearest", coordinates = "align_corners", rounding = "half_up"}
f32[2,4,5,19], i64[2] = [7, 11] {kind = "linear", coordinates = "half_pixel"}
f32[1,6,5,3], i64[2] = [4, 1] {kind = "linear", coordinates = "align_corners"}
f32[1,4,5,2], i64[2] = [6, 8] {kind = "linear", coordinates = "asymmetric", scales = [1.6, 1.7]}
f32[1,5,4,3], i64[2] = [8, 3] {kind = "cubic", coordinates = "half_pixel"}
f32[2,5,3], i64[1] = [8] {kind = "cubic", coordinates = "align_corners"}
f32[1,2,3,4,2], i64[3] = [3, 5, 2] {kind = "linear", coordinates = "half_pixel"}
f32[1,3,3,2], i64[2] = [0, 4] {kind = "linear", coordinates = "half_pixel"}
u8[1,2,3,3], i64[2] = [5, 4] {kind = "nearest", coordinates = "asymmetric"})"});
  registrar.add_op({.name = "tensor.grid_sample",
                    .signature = "x, grid; kind: nearest|linear, "
                                 "padding: zeros|border|reflection, align_corners: bool",
                    .doc =
                        "Reads the image at the grid's points, whose coordinates span it from -1 "
                        "to 1, fastest axis first.",
                    .shape_rule = grid_sample_rule,
                    .gradient = rule(grid_sample_gradient),
                    .samples = R"(
f32[2,5,6,3], f32[2,4,7,2] in (-1.3, 1.3) {kind = "linear", padding = "zeros", align_corners = true}
f32[1,5,6,19], f32[1,4,3,2] in (-1.3, 1.3) {kind = "linear", padding = "border", align_corners = false}
f32[1,4,3,2], f32[1,5,5,2] in (-4, 4) {kind = "linear", padding = "reflection", align_corners = false}
f32[1,4,1,2], f32[1,5,5,2] in (-4, 4) {kind = "nearest", padding = "reflection", align_corners = true}
f32[1,5,2], f32[1,5,1] = [-0.75, -0.25, 0.25, 0.75, 1.5] {kind = "nearest", padding = "zeros", align_corners = true}
f32[1,3,4,5,2], f32[1,2,3,2,3] in (-1.2, 1.2) {kind = "linear", padding = "zeros", align_corners = false}
f32[1,3,3,2], f32[1,0,2,2] {kind = "linear", padding = "zeros", align_corners = false})"});
}

}  // namespace oarlock::tensor
