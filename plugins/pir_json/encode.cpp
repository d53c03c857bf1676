#include "encode.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "oarlock/paddle/types.hpp"

namespace oarlock::pir_json {
namespace {

using namespace sdk;

// Paddle checks each attribute's width. Numbers are 32 bits wide unless a list below has them, as
// " operator.attribute " or, for all of an operator's numbers, " operator.* ".
constexpr std::string_view kWide =
    " all.* amax.* amin.* any.* as_strided.* assert.* assign_value.values bicubic_interp.scale "
    "bilinear_interp.scale embedding.* embedding_with_scaled_gradient.* "
    "expand_as.* fft_c2c.* fft_c2r.* fft_r2c.* "
    "fill_diagonal_tensor.offset full.* full_batch_size_like.value full_int_array.* "
    "group_norm.epsilon hash.mod_by histogram.bins index_elementwise_get.* index_elementwise_put.* "
    "index_elementwise_put_with_tensor.* index_select_strided.index interp_antialias.scale "
    "kthvalue.k leaky_relu.* linear_interp.scale logit.* lookup_table.padding_idx "
    "lp_pool2d.kernel_size lp_pool2d.paddings lp_pool2d.strides max_with_index.* median.* "
    "min_with_index.* nanmedian.* nansum.* nearest_interp.scale nll_loss.* pad3d.* pool2d.* "
    "pool3d.* repeat_interleave.output_size repeat_interleave_with_tensor_index.output_size "
    "restrict_nonzero.* rms_norm.* roll.* set_value.* set_value_with_tensor.* slice.* softplus.* "
    "std.* top_p_sampling.seed trilinear_interp.scale var.* variance.* view_shape.* ";

// The dialect also takes integers for these, to keep them exact.
constexpr std::string_view kAlwaysFloat =
    " assign_value.values full.value full_batch_size_like.value increment.value pow.y "
    "set_value.values ";

constexpr std::string_view kIntArrays =
    " data.shape full.shape lp_pool2d.kernel_size median.axis nanmedian.axis nansum.axis "
    "ones.shape zeros.shape ";

// Operators with a place, and perhaps an undefined dtype, neither of which a program keeps.
constexpr std::string_view kPlaced =
    " arange assign_value data empty empty_like eye full full_batch_size_like full_int_array "
    "full_like gaussian linspace logspace ones ones_like randint randperm range_v2 tril_indices "
    "triu_indices truncated_gaussian_random uniform zeros zeros_like ";
constexpr std::string_view kOptionalDtype =
    " empty_like full_like nansum ones_like sum zeros_like ";

bool has(std::string_view list, std::string_view word) {
  return list.find(cat(' ', word, ' ')) != list.npos;
}

Tree tagged(std::string_view kind, Tree payload) {
  return {{"#", kind}, {"D", std::move(payload)}};
}

Tree encode_float(double value, bool is_wide) {
  const char* kind = is_wide ? "0.a_f64" : "0.a_f32";
  if (!is_wide) value = static_cast<float>(value);
  if (std::isfinite(value)) return tagged(kind, value);
  // Paddle itself writes "NaN", but reads only this spelling.
  return {{"#", kind}, {"VD", std::isnan(value) ? "NAN" : value > 0 ? "INF" : "-INF"}};
}

// Older graphs hold a scale as float32 and multiply in it. Widened bit for bit, 0.7 would take a
// size of 10 to 6 instead of 7, so the decimal number is widened.
double widen_scale(double scale) {
  if (static_cast<float>(scale) != scale) return scale;
  const std::string digits = cat(static_cast<float>(scale));
  std::from_chars(digits.data(), digits.data() + digits.size(), scale);
  return scale;
}

Tree encode_attribute(std::string_view op, std::string_view name, Attr attr) {
  const std::string key = cat(op, '.', name);
  const bool is_wide = has(kWide, key) || has(kWide, cat(op, ".*"));
  const auto encode_int = [&, is_float = has(kAlwaysFloat, key)](int64_t value) {
    if (is_float) return encode_float(static_cast<double>(value), is_wide);
    require(is_wide || value == static_cast<int32_t>(value), key, " does not fit in 32 bits");
    return tagged(is_wide ? "0.a_i64" : "0.a_i32", value);
  };
  Tree items = Tree::array();
  switch (attr.kind()) {
    case OAR_ATTR_BOOL:
      return has(kAlwaysFloat, key) ? encode_int(attr.as_int())
                                    : tagged("0.a_bool", attr.as_bool());
    case OAR_ATTR_INT:
      return encode_int(attr.as_int());
    case OAR_ATTR_FLOAT:
      return encode_float(attr.as_float(), is_wide);
    case OAR_ATTR_STRING:
      return tagged(name == "dtype" || name == "out_dtype" ? "1.a_dtype" : "0.a_str",
                    attr.as_string());
    case OAR_ATTR_INTS:
      if (has(kIntArrays, key)) {
        return tagged("1.a_intarray", std::vector(attr.as_ints().begin(), attr.as_ints().end()));
      }
      for (const int64_t value : attr.as_ints()) items.push_back(encode_int(value));
      break;
    case OAR_ATTR_FLOATS:
      for (const double value : attr.as_floats()) {
        items.push_back(
            encode_float(key.ends_with("_interp.scale") ? widen_scale(value) : value, is_wide));
      }
      break;
    case OAR_ATTR_ARRAY:
      for (const Attr item : attr.as_array()) items.push_back(encode_attribute(op, name, item));
      break;
    default:
      unsupported("the attribute ", key, " has no counterpart in PIR");
  }
  return tagged("0.a_array", std::move(items));
}

Tree tensor_payload(DType dtype, Ints dims) {
  return Tree::array({Tree{{"#", paddle::names_of(dtype).pir_type}},
                      std::vector(dims.begin(), dims.end()), "NCHW"});
}

}  // namespace

Tree encode_tensor_type(DType dtype, Ints dims) {
  Tree payload = tensor_payload(dtype, dims);
  payload.push_back(Tree::array());
  payload.push_back(0);
  return tagged("0.t_dtensor", std::move(payload));
}

Tree encode_type(Type type) {
  if (type.is_tensor()) return encode_tensor_type(type.dtype(), type.dims());
  if (type.is_list()) {
    return tagged("1.t_dense_tensor_array",
                  tensor_payload(type.element().dtype(), type.element().dims()));
  }
  // The dialect gives no type to results that only training uses, but Paddle's kernels fill them.
  if (type.name() != paddle::kVec) return encode_tensor_type(DType::kF32, Dims{kUnknownDim});
  Tree elements = Tree::array();
  for (const Type element : paddle::vec_elements(type)) elements.push_back(encode_type(element));
  return tagged("0.t_vec", std::move(elements));
}

Tree encode_attributes(const Context& context, std::string_view name, const Attrs& attrs) {
  Tree list = Tree::array();
  const auto add = [&](std::string_view key, Tree value) {
    list.push_back({{"N", key}, {"AT", std::move(value)}});
  };
  for (const auto& [key, value] : attrs) add(key, encode_attribute(name, key, context.attr(value)));
  if (has(kPlaced, name))
    add("place", tagged("1.a_place", {name == "full_int_array" ? 1 : 0, 0, ""}));
  if (has(kOptionalDtype, name) && std::ranges::count(attrs, "dtype", &NamedAttr::name) == 0) {
    add("dtype", tagged("1.a_dtype", "Undefined(ALL_DTYPE)"));
  }
  return list;
}

Tree encode_flags(std::string_view name, bool flag, size_t count) {
  return {{"N", name}, {"AT", tagged("0.a_array", std::vector(count, tagged("0.a_bool", flag)))}};
}

}  // namespace oarlock::pir_json
