// Functions on tensors, with the names, arguments and defaults of `paddle` and
// `paddle.nn.functional`. The build makes Python's functions from these declarations, and their
// docstrings from the comment above each group. `{}` is Python's None.
#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "oarlock/arguments.hpp"

namespace oarlock {

// ---- Creation

// One repeated value, by default of dtype float32.
OARLOCK_API Tensor zeros(const IntList& shape, DType dtype = {});
OARLOCK_API Tensor ones(const IntList& shape, DType dtype = {});
OARLOCK_API Tensor full(const IntList& shape, const TensorOrNumber& fill_value, DType dtype = {});

// One repeated value, with the shape and device of `x`, and by default its dtype.
OARLOCK_API Tensor zeros_like(const Tensor& x, DType dtype = {});
OARLOCK_API Tensor ones_like(const Tensor& x, DType dtype = {});
OARLOCK_API Tensor full_like(const Tensor& x, const TensorOrNumber& fill_value, DType dtype = {});

// Steps from `start` up to `end`, or from 0 up to `start`.
OARLOCK_API Tensor arange(const TensorOrNumber& start = 0, const TensorOrNumber& end = {},
                          const TensorOrNumber& step = 1, DType dtype = {});
// Evenly spaced, with both ends.
OARLOCK_API Tensor linspace(const TensorOrNumber& start, const TensorOrNumber& stop, int64_t num,
                            DType dtype = {});
// The identity matrix.
OARLOCK_API Tensor eye(int64_t num_rows, std::optional<int64_t> num_columns = {}, DType dtype = {});
// Spreads each vector along its own axis.
OARLOCK_API std::vector<Tensor> meshgrid(const VariadicTensors& args);

// Restarts the random numbers of this process. They are not Paddle's.
OARLOCK_API void seed(int64_t seed);
// Uniform in [0, 1).
OARLOCK_API Tensor rand(const IntList& shape, DType dtype = {});
// Uniform in [min, max).
OARLOCK_API Tensor uniform(const IntList& shape, DType dtype = {}, double min = 0, double max = 1);
// Normal, with mean 0 and variance 1.
OARLOCK_API Tensor randn(const IntList& shape, DType dtype = {});
// Integers in [low, high), or in [0, low).
OARLOCK_API Tensor randint(int64_t low = 0, std::optional<int64_t> high = {},
                           const IntList& shape = {1}, DType dtype = {});
// The integers below `n`, shuffled.
OARLOCK_API Tensor randperm(int64_t n, DType dtype = DType::kI64);

// ---- Elements

// As in C, on each element. Integers become float32.
OARLOCK_API Tensor acos(const Tensor& x);
OARLOCK_API Tensor acosh(const Tensor& x);
OARLOCK_API Tensor asin(const Tensor& x);
OARLOCK_API Tensor asinh(const Tensor& x);
OARLOCK_API Tensor atan(const Tensor& x);
OARLOCK_API Tensor atanh(const Tensor& x);
OARLOCK_API Tensor cos(const Tensor& x);
OARLOCK_API Tensor cosh(const Tensor& x);
OARLOCK_API Tensor erf(const Tensor& x);
OARLOCK_API Tensor exp(const Tensor& x);
OARLOCK_API Tensor expm1(const Tensor& x);
OARLOCK_API Tensor log(const Tensor& x);
OARLOCK_API Tensor log10(const Tensor& x);
OARLOCK_API Tensor log1p(const Tensor& x);
OARLOCK_API Tensor log2(const Tensor& x);
OARLOCK_API Tensor sin(const Tensor& x);
OARLOCK_API Tensor sinh(const Tensor& x);
OARLOCK_API Tensor sqrt(const Tensor& x);
OARLOCK_API Tensor tan(const Tensor& x);
OARLOCK_API Tensor tanh(const Tensor& x);

// As in C, on each element.
OARLOCK_API Tensor abs(const Tensor& x);
OARLOCK_API Tensor ceil(const Tensor& x);
OARLOCK_API Tensor floor(const Tensor& x);
OARLOCK_API Tensor trunc(const Tensor& input);
OARLOCK_API Tensor isfinite(const Tensor& x);
OARLOCK_API Tensor isinf(const Tensor& x);
OARLOCK_API Tensor isnan(const Tensor& x);

// `-x`.
OARLOCK_API Tensor neg(const Tensor& x);
// `1 / x`.
OARLOCK_API Tensor reciprocal(const Tensor& x);
// `1 / sqrt(x)`.
OARLOCK_API Tensor rsqrt(const Tensor& x);
// `x * x`.
OARLOCK_API Tensor square(const Tensor& x);
// -1, 0 or 1.
OARLOCK_API Tensor sign(const Tensor& x);
// Ties go to even.
OARLOCK_API Tensor round(const Tensor& x, int64_t decimals = 0);
// Converts the elements.
OARLOCK_API Tensor cast(const Tensor& x, DType dtype);
// A copy, through which gradients flow.
OARLOCK_API Tensor clone(const Tensor& x);
// `scale * x + bias`, or `scale * (x + bias)`.
OARLOCK_API Tensor scale(const Tensor& x, const TensorOrNumber& scale = 1.0, double bias = 0,
                         bool bias_after_scale = true);
// Clamps.
OARLOCK_API Tensor clip(const Tensor& x, const TensorOrNumber& min = {},
                        const TensorOrNumber& max = {});

// On each pair of elements, with broadcasting and type promotion.
OARLOCK_API Tensor add(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor subtract(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor multiply(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor divide(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor floor_divide(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor remainder(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor pow(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor maximum(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor minimum(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor fmax(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor fmin(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor atan2(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor equal(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor not_equal(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor less_than(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor less_equal(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor greater_than(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor greater_equal(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor logical_and(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor logical_or(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor logical_xor(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor bitwise_and(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor bitwise_or(const TensorOrNumber& x, const TensorOrNumber& y);
OARLOCK_API Tensor bitwise_xor(const TensorOrNumber& x, const TensorOrNumber& y);

// Whether each element is zero.
OARLOCK_API Tensor logical_not(const Tensor& x);
// Flips each bit.
OARLOCK_API Tensor bitwise_not(const Tensor& x);
// `x + weight * (y - x)`.
OARLOCK_API Tensor lerp(const Tensor& x, const Tensor& y, const TensorOrNumber& weight);
// The sum of a list.
OARLOCK_API Tensor add_n(const std::vector<Tensor>& inputs);
// `x` where the condition holds, else `y`.
OARLOCK_API Tensor where(const Tensor& condition, const TensorOrNumber& x = {},
                         const TensorOrNumber& y = {});
// Whether `abs(x - y) <= atol + rtol * abs(y)`: for each element, or for all.
OARLOCK_API Tensor isclose(const Tensor& x, const Tensor& y, double rtol = 1e-5, double atol = 1e-8,
                           bool equal_nan = false);
OARLOCK_API Tensor allclose(const Tensor& x, const Tensor& y, double rtol = 1e-5,
                            double atol = 1e-8, bool equal_nan = false);
// Whether shapes and elements are equal.
OARLOCK_API Tensor equal_all(const Tensor& x, const Tensor& y);

// ---- Reductions

// Reduces these axes, or all.
OARLOCK_API Tensor sum(const Tensor& x, const IntList& axis = {}, DType dtype = {},
                       bool keepdim = false);
OARLOCK_API Tensor mean(const Tensor& x, const IntList& axis = {}, bool keepdim = false);
OARLOCK_API Tensor prod(const Tensor& x, const IntList& axis = {}, bool keepdim = false,
                        DType dtype = {});
OARLOCK_API Tensor max(const Tensor& x, const IntList& axis = {}, bool keepdim = false);
OARLOCK_API Tensor min(const Tensor& x, const IntList& axis = {}, bool keepdim = false);
OARLOCK_API Tensor amax(const Tensor& x, const IntList& axis = {}, bool keepdim = false);
OARLOCK_API Tensor amin(const Tensor& x, const IntList& axis = {}, bool keepdim = false);
OARLOCK_API Tensor all(const Tensor& x, const IntList& axis = {}, bool keepdim = false);
OARLOCK_API Tensor any(const Tensor& x, const IntList& axis = {}, bool keepdim = false);
OARLOCK_API Tensor logsumexp(const Tensor& x, const IntList& axis = {}, bool keepdim = false);
OARLOCK_API Tensor var(const Tensor& x, const IntList& axis = {}, std::optional<bool> unbiased = {},
                       bool keepdim = false);
OARLOCK_API Tensor std(const Tensor& x, const IntList& axis = {}, bool unbiased = true,
                       bool keepdim = false);

// The first position of the extreme along an axis, or among all elements.
OARLOCK_API Tensor argmax(const Tensor& x, std::optional<int64_t> axis = {}, bool keepdim = false,
                          DType dtype = DType::kI64);
OARLOCK_API Tensor argmin(const Tensor& x, std::optional<int64_t> axis = {}, bool keepdim = false,
                          DType dtype = DType::kI64);
// The running sum or product along an axis, or over all elements.
OARLOCK_API Tensor cumsum(const Tensor& x, std::optional<int64_t> axis = {}, DType dtype = {});
OARLOCK_API Tensor cumprod(const Tensor& x, std::optional<int64_t> dim = {});
// The sorted elements, or their positions. Ties keep their order.
OARLOCK_API Tensor sort(const Tensor& x, int64_t axis = -1, bool descending = false,
                        bool stable = false);
OARLOCK_API Tensor argsort(const Tensor& x, int64_t axis = -1, bool descending = false,
                           bool stable = false);
// The first `k` elements in order, and their positions.
OARLOCK_API std::pair<Tensor, Tensor> topk(const Tensor& x, int64_t k,
                                           std::optional<int64_t> axis = {}, bool largest = true,
                                           bool sorted = true);

// ---- Matrices

// The matrix product, as in NumPy.
OARLOCK_API Tensor matmul(const Tensor& x, const Tensor& y, bool transpose_x = false,
                          bool transpose_y = false);
// A batch of matrix products.
OARLOCK_API Tensor bmm(const Tensor& x, const Tensor& y);
// The dot product along the last axis.
OARLOCK_API Tensor dot(const Tensor& x, const Tensor& y);
// A matrix times a vector.
OARLOCK_API Tensor mv(const Tensor& x, const Tensor& vec);
// `beta * input + alpha * x @ y`.
OARLOCK_API Tensor addmm(const Tensor& input, const Tensor& x, const Tensor& y, double beta = 1,
                         double alpha = 1);
// The product of each pair of elements, as a matrix.
OARLOCK_API Tensor outer(const Tensor& x, const Tensor& y);
// The Kronecker product.
OARLOCK_API Tensor kron(const Tensor& x, const Tensor& y);
// Einstein summation, as in NumPy.
OARLOCK_API Tensor einsum(std::string_view equation, const VariadicTensors& operands);
// The inverse of each matrix.
OARLOCK_API Tensor inverse(const Tensor& x);
// A diagonal as the last axis, or its sum.
OARLOCK_API Tensor diagonal(const Tensor& x, int64_t offset = 0, int64_t axis1 = 0,
                            int64_t axis2 = 1);
OARLOCK_API Tensor trace(const Tensor& x, int64_t offset = 0, int64_t axis1 = 0, int64_t axis2 = 1);
// A matrix's diagonal, or the matrix with a vector as its diagonal.
OARLOCK_API Tensor diag(const Tensor& x, int64_t offset = 0, double padding_value = 0);
// Zero outside the triangle.
OARLOCK_API Tensor tril(const Tensor& x, int64_t diagonal = 0);
OARLOCK_API Tensor triu(const Tensor& x, int64_t diagonal = 0);
// The transpose of a matrix.
OARLOCK_API Tensor t(const Tensor& input);

// ---- Shapes

// The dimensions, as a tensor.
OARLOCK_API Tensor shape(const Tensor& input);
// The number of elements, as a tensor.
OARLOCK_API Tensor numel(const Tensor& x);
// The same elements in another shape. 0 copies a dimension and -1 is inferred.
OARLOCK_API Tensor reshape(const Tensor& x, const IntList& shape);
// Merges a run of axes.
OARLOCK_API Tensor flatten(const Tensor& x, int64_t start_axis = 0, int64_t stop_axis = -1);
// Drops or adds axes of size 1.
OARLOCK_API Tensor squeeze(const Tensor& x, const IntList& axis = {});
OARLOCK_API Tensor unsqueeze(const Tensor& x, const IntList& axis);
// Reorders the axes.
OARLOCK_API Tensor transpose(const Tensor& x, const IntList& perm);
// Joins a list along an axis, or along a new one.
OARLOCK_API Tensor concat(const std::vector<Tensor>& x, int64_t axis = 0);
OARLOCK_API Tensor stack(const std::vector<Tensor>& x, int64_t axis = 0);
// Cuts into equal parts, or into these lengths, where -1 takes the rest.
OARLOCK_API std::vector<Tensor> split(const Tensor& x, const IntList& num_or_sections,
                                      int64_t axis = 0);
// Cuts into equal parts.
OARLOCK_API std::vector<Tensor> chunk(const Tensor& x, int64_t chunks, int64_t axis = 0);
// Each position of an axis.
OARLOCK_API std::vector<Tensor> unbind(const Tensor& input, int64_t axis = 0);
// Repeats the whole tensor along each axis.
OARLOCK_API Tensor tile(const Tensor& x, const IntList& repeat_times);
// Repeats each position of an axis, or each element.
OARLOCK_API Tensor repeat_interleave(const Tensor& x, const TensorOrNumber& repeats,
                                     std::optional<int64_t> axis = {});
// Broadcasts. -1 keeps a dimension.
OARLOCK_API Tensor expand(const Tensor& x, const IntList& shape);
OARLOCK_API Tensor broadcast_to(const Tensor& x, const IntList& shape);
// Broadcasts to the shape of `y`.
OARLOCK_API Tensor expand_as(const Tensor& x, const Tensor& y);
// Reverses axes.
OARLOCK_API Tensor flip(const Tensor& x, const IntList& axis);
// Shifts with wrap-around.
OARLOCK_API Tensor roll(const Tensor& x, const IntList& shifts, const IntList& axis = {});
// A rectangular part. Bounds clamp.
OARLOCK_API Tensor slice(const Tensor& input, const IntList& axes, const IntList& starts,
                         const IntList& ends);
OARLOCK_API Tensor strided_slice(const Tensor& x, const IntList& axes, const IntList& starts,
                                 const IntList& ends, const IntList& strides);

// ---- Positions

// Takes positions of an axis.
OARLOCK_API Tensor gather(const Tensor& x, const Tensor& index, std::optional<int64_t> axis = {});
OARLOCK_API Tensor index_select(const Tensor& x, const Tensor& index, int64_t axis = 0);
// The last axis of `index` addresses the first axes of `x`.
OARLOCK_API Tensor gather_nd(const Tensor& x, const Tensor& index);
// Adds at the positions of `gather_nd`.
OARLOCK_API Tensor scatter_nd_add(const Tensor& x, const Tensor& index, const Tensor& updates);
// Replaces rows by their last update, or by the sum of their updates.
OARLOCK_API Tensor scatter(const Tensor& x, const Tensor& index, const Tensor& updates,
                           bool overwrite = true);
// Reads or writes one position of `axis` for each element of `indices`.
OARLOCK_API Tensor take_along_axis(const Tensor& arr, const Tensor& indices, int64_t axis,
                                   bool broadcast = true);
OARLOCK_API Tensor put_along_axis(const Tensor& arr, const Tensor& indices,
                                  const TensorOrNumber& values, int64_t axis,
                                  std::string_view reduce = "assign", bool include_self = true,
                                  bool broadcast = true);
// Adds at positions of an axis.
OARLOCK_API Tensor index_add(const Tensor& x, const Tensor& index, int64_t axis,
                             const Tensor& value);
// `x` after `x[indices] = value`.
OARLOCK_API Tensor index_put(const Tensor& x, const std::vector<Tensor>& indices,
                             const Tensor& value, bool accumulate = false);
// The elements where the mask holds.
OARLOCK_API Tensor masked_select(const Tensor& x, const Tensor& mask);
// `value` where the mask holds, else `x`.
OARLOCK_API Tensor masked_fill(const Tensor& x, const Tensor& mask, const TensorOrNumber& value);
// A row for the position of each element that is not zero.
OARLOCK_API Tensor nonzero(const Tensor& x);

// ---- Networks

// The activation function of this name.
OARLOCK_API Tensor relu(const Tensor& x);
OARLOCK_API Tensor relu6(const Tensor& x);
OARLOCK_API Tensor leaky_relu(const Tensor& x, double negative_slope = 0.01);
OARLOCK_API Tensor prelu(const Tensor& x, const Tensor& weight,
                         std::string_view data_format = "NCHW");
OARLOCK_API Tensor elu(const Tensor& x, double alpha = 1);
OARLOCK_API Tensor celu(const Tensor& x, double alpha = 1);
OARLOCK_API Tensor selu(const Tensor& x, double scale = 1.0507009873554805,
                        double alpha = 1.6732632423543772);
OARLOCK_API Tensor gelu(const Tensor& x, bool approximate = false);
OARLOCK_API Tensor sigmoid(const Tensor& x);
OARLOCK_API Tensor log_sigmoid(const Tensor& x);
OARLOCK_API Tensor silu(const Tensor& x);
OARLOCK_API Tensor mish(const Tensor& x);
OARLOCK_API Tensor softplus(const Tensor& x, double beta = 1, double threshold = 20);
OARLOCK_API Tensor softsign(const Tensor& x);
OARLOCK_API Tensor hardswish(const Tensor& x);
OARLOCK_API Tensor hardsigmoid(const Tensor& x, double slope = 0.1666667, double offset = 0.5);
OARLOCK_API Tensor hardtanh(const Tensor& x, double min = -1, double max = 1);
OARLOCK_API Tensor softmax(const Tensor& x, int64_t axis = -1, DType dtype = {});
OARLOCK_API Tensor log_softmax(const Tensor& x, int64_t axis = -1, DType dtype = {});

// `x @ weight + bias`.
OARLOCK_API Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});
// Convolves. `weight` is [output channels, input channels / groups, taps...].
OARLOCK_API Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                          const IntList& stride = 1, const Padding& padding = 0,
                          const IntList& dilation = 1, int64_t groups = 1,
                          std::string_view data_format = "NCL");
OARLOCK_API Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                          const IntList& stride = 1, const Padding& padding = 0,
                          const IntList& dilation = 1, int64_t groups = 1,
                          std::string_view data_format = "NCHW");
// The transposed convolution. `weight` is [input channels, output channels / groups, taps...].
OARLOCK_API Tensor conv2d_transpose(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                                    const IntList& stride = 1, const Padding& padding = 0,
                                    const IntList& output_padding = 0, const IntList& dilation = 1,
                                    int64_t groups = 1, const IntList& output_size = {},
                                    std::string_view data_format = "NCHW");
// The maximum of each window. `return_mask` must be false.
OARLOCK_API Tensor max_pool2d(const Tensor& x, const IntList& kernel_size,
                              const IntList& stride = {}, const Padding& padding = 0,
                              bool return_mask = false, bool ceil_mode = false,
                              std::string_view data_format = "NCHW");
// The mean of each window.
OARLOCK_API Tensor avg_pool2d(const Tensor& x, const IntList& kernel_size,
                              const IntList& stride = {}, const Padding& padding = 0,
                              bool ceil_mode = false, bool exclusive = true,
                              std::optional<double> divisor_override = {},
                              std::string_view data_format = "NCHW");
OARLOCK_API Tensor adaptive_avg_pool2d(const Tensor& x, const IntList& output_size,
                                       std::string_view data_format = "NCHW");
// Normalises each channel. In training it uses the batch's statistics, and updates the running
// ones in place.
OARLOCK_API Tensor batch_norm(const Tensor& x, const Tensor& running_mean,
                              const Tensor& running_var, const Tensor& weight = {},
                              const Tensor& bias = {}, bool training = false, double momentum = 0.9,
                              double epsilon = 1e-5, std::string_view data_format = "NCHW",
                              std::optional<bool> use_global_stats = {});
// Normalises over the last axes.
OARLOCK_API Tensor layer_norm(const Tensor& x, const IntList& normalized_shape,
                              const Tensor& weight = {}, const Tensor& bias = {},
                              double epsilon = 1e-5);
// Normalises each group of channels of each sample.
OARLOCK_API Tensor group_norm(const Tensor& x, int64_t num_groups, double epsilon = 1e-5,
                              const Tensor& weight = {}, const Tensor& bias = {},
                              std::string_view data_format = "NCHW");
// Divides by the p-norm along an axis.
OARLOCK_API Tensor normalize(const Tensor& x, double p = 2, int64_t axis = 1,
                             double epsilon = 1e-12);
// Rows of a table; zeros for `padding_idx`.
OARLOCK_API Tensor embedding(const Tensor& x, const Tensor& weight,
                             std::optional<int64_t> padding_idx = {});
// Adds an axis that is 1 at each index.
OARLOCK_API Tensor one_hot(const Tensor& x, int64_t num_classes = -1);
// In training, zeroes each element, or each position of `axis`, with probability `p`.
OARLOCK_API Tensor dropout(const Tensor& x, double p = 0.5, const IntList& axis = {},
                           bool training = true, bool inplace = false,
                           std::string_view mode = "upscale_in_train");
// Pads every axis, or the spatial ones from the last to the first.
OARLOCK_API Tensor pad(const Tensor& x, const IntList& pad, std::string_view mode = "constant",
                       double value = 0, std::string_view data_format = {},
                       bool pad_from_left_axis = true);
// Resizes the spatial axes.
OARLOCK_API Tensor interpolate(const Tensor& x, const IntList& size = {},
                               const std::vector<double>& scale_factor = {},
                               std::string_view mode = "nearest", bool align_corners = false,
                               int64_t align_mode = 0, std::string_view data_format = {});
// Moves channels into blocks of pixels.
OARLOCK_API Tensor pixel_shuffle(const Tensor& x, int64_t upscale_factor,
                                 std::string_view data_format = "NCHW");
// Samples images at points in [-1, 1].
OARLOCK_API Tensor grid_sample(const Tensor& x, const Tensor& grid,
                               std::string_view mode = "bilinear",
                               std::string_view padding_mode = "zeros", bool align_corners = true);

// ---- Losses

// The loss of this name. `reduction` is "mean", "sum" or "none".
OARLOCK_API Tensor cross_entropy(const Tensor& input, const Tensor& label,
                                 const Tensor& weight = {}, int64_t ignore_index = -100,
                                 std::string_view reduction = "mean", bool soft_label = false,
                                 int64_t axis = -1, bool use_softmax = true,
                                 double label_smoothing = 0);
OARLOCK_API Tensor nll_loss(const Tensor& input, const Tensor& label, const Tensor& weight = {},
                            int64_t ignore_index = -100, std::string_view reduction = "mean");
OARLOCK_API Tensor mse_loss(const Tensor& input, const Tensor& label,
                            std::string_view reduction = "mean");
OARLOCK_API Tensor l1_loss(const Tensor& input, const Tensor& label,
                           std::string_view reduction = "mean");
OARLOCK_API Tensor smooth_l1_loss(const Tensor& input, const Tensor& label,
                                  std::string_view reduction = "mean", double delta = 1);
OARLOCK_API Tensor binary_cross_entropy(const Tensor& input, const Tensor& label,
                                        const Tensor& weight = {},
                                        std::string_view reduction = "mean");
OARLOCK_API Tensor binary_cross_entropy_with_logits(const Tensor& logit, const Tensor& label,
                                                    const Tensor& weight = {},
                                                    std::string_view reduction = "mean",
                                                    const Tensor& pos_weight = {});

}  // namespace oarlock
