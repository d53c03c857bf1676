// Normalising layers, and dropout.

#include <algorithm>

#include "api/functions/support.hpp"

namespace oarlock {

using namespace api;

namespace {

void update_statistics(const Tensor& x, const Tensor& running_mean, const Tensor& running_var,
                       double momentum, bool channels_last) {
  expect(!x.is_traced(), "batch_norm: a traced program cannot update the running statistics");
  const NoGrad no_grad;
  Shape others;
  for (int64_t axis = 0; axis < x.ndim(); ++axis) {
    if (axis != (channels_last ? x.ndim() - 1 : 1)) others.push_back(axis);
  }
  const Tensor batch = cast(x, running_mean.dtype());
  running_mean.set_value(lerp(mean(batch, others), running_mean, momentum));
  running_var.set_value(lerp(var(batch, others, false), running_var, momentum));
}

}  // namespace

Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_var,
                  const Tensor& weight, const Tensor& bias, bool training, double momentum,
                  double epsilon, std::string_view data_format,
                  std::optional<bool> use_global_stats) {
  expect(x.ndim() >= 2, "batch_norm: expected a batch with channels, got ", x);
  const bool channels_last = is_channels_last("batch_norm", data_format);
  const bool uses_stored = use_global_stats.value_or(!training);
  Tensor y = call({"batch_norm"},
                  {x, literal(running_mean.detach()), literal(running_var.detach()),
                   api::weight(weight), api::weight(bias)},
                  {{"is_test", uses_stored},
                   {"momentum", momentum},
                   {"epsilon", epsilon},
                   {"data_format", channels_last ? "NHWC" : "NCHW"},
                   {"use_global_stats", uses_stored}});
  if (!uses_stored) update_statistics(x, running_mean, running_var, momentum, channels_last);
  return y;
}

Tensor layer_norm(const Tensor& x, const IntList& normalized_shape, const Tensor& weight,
                  const Tensor& bias, double epsilon) {
  const Shape& last = normalized_shape.values();
  const int64_t first_axis = x.ndim() - std::ssize(last);
  const auto admits = [](int64_t dim, int64_t wanted) { return dim < 0 || dim == wanted; };
  expect(first_axis >= 0 && std::ranges::equal(Ints(x.shape()).last(last.size()), last, admits),
         "layer_norm: ", x, " does not end in the dimensions ", Ints(last));
  return call({"layer_norm"}, {x, api::weight(weight), api::weight(bias)},
              {{"epsilon", epsilon}, {"begin_norm_axis", first_axis}});
}

Tensor group_norm(const Tensor& x, int64_t num_groups, double epsilon, const Tensor& weight,
                  const Tensor& bias, std::string_view data_format) {
  const char* layout = is_channels_last("group_norm", data_format) ? "NHWC" : "NCHW";
  return call({"group_norm"}, {x, api::weight(weight), api::weight(bias)},
              {{"epsilon", epsilon}, {"groups", num_groups}, {"data_format", layout}});
}

Tensor normalize(const Tensor& x, double p, int64_t axis, double epsilon) {
  const Tensor norm = call(
      {"p_norm"}, {x}, {{"porder", p}, {"axis", axis}, {"epsilon", epsilon}, {"keepdim", true}});
  return x / maximum(norm, epsilon);
}

Tensor dropout(const Tensor& x, double p, const IntList& axis, bool training, bool inplace,
               std::string_view mode) {
  const bool upscales = mode == "upscale_in_train";
  expect(upscales || mode == "downscale_in_infer", "dropout: there is no mode '", mode, "'");
  expect(p >= 0 && p <= 1, "dropout: p is ", p, ", which is not a probability");
  if (inplace) {
    x.update([&](const Tensor& given) { return dropout(given, p, axis, training, false, mode); });
    return x;
  }
  if (p == 0) return x;
  constexpr std::string_view kNode = "DropoutGradNode";
  if (!training && upscales) return call({"assign", kNode}, {x});
  if (!training) return call({"multiply", kNode}, {x, literal(as_tensor(1 - p, x.dtype()))});
  expect(!x.is_traced(), "dropout: a traced program has no random numbers; set training to false");
  Shape shape = axis.empty() ? x.shape() : Shape(x.ndim(), 1);
  for (const int64_t given : axis.values()) {
    const int64_t each = resolve_axis("dropout", given, x.ndim());
    shape[each] = x.shape()[each];
  }
  const Tensor mask = where(greater_equal(rand(shape), p),
                            as_tensor(upscales && p < 1 ? 1 / (1 - p) : 1, x.dtype()), 0);
  return call({"multiply", kNode}, {x, literal(mask)});
}

}  // namespace oarlock
