#include "decode.hpp"

#include <algorithm>
#include <cmath>

#include "oarlock/paddle/types.hpp"

namespace oarlock::pir_json {
namespace {

using namespace sdk;

// Bookkeeping of Paddle's tracer and hints for its kernels.
bool is_annotation(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "struct_name", "stop_gradient", "persistable",    "is_persistable",   "trainable",
      "chunk_id",    "origin_id",     "sym_shape_str",  "use_cudnn",        "use_mkldnn",
      "use_onednn",  "is_inplace",    "use_quantizer",  "mkldnn_data_type", "onednn_data_type",
      "place",       "force_cpu",     "with_quant_attr"};
  return name.starts_with("op_") || name.starts_with("__") || std::ranges::count(kNames, name) > 0;
}

Type decode_tensor(const Context& context, Json payload) {
  Dims dims;
  for (const Json dim : as_array(item(payload, 1))) {
    require(dims.size() < kMaxRank, "a tensor's rank is above the limit of ", kMaxRank);
    dims.push_back(std::max(as_int(dim), kUnknownDim));
  }
  const auto* names = paddle::find_dtype(&paddle::DTypeNames::pir_type, kind_of(item(payload, 0)));
  return names ? context.tensor_type(names->dtype, dims) : Type();
}

double as_float(Json json) {
  if (!json.is_string()) return json.is_bool() ? as_int(json) : as<double>(json, "a number");
  const std::string_view text = as_string(json);
  if (text == "INF" || text == "-INF") return text == "INF" ? HUGE_VAL : -HUGE_VAL;
  require(text == "NaN" || text == "NAN", "the graph is malformed: '", text, "' is not a number");
  return NAN;
}

// Numbers that are not finite are written under another key.
Json payload_of(Json attribute) {
  const std::optional<Json> special = find_member(attribute, "VD");
  return special ? *special : member(attribute, "D");
}

// An int or a float, unless the attribute is of another kind.
struct Number {
  enum { kNone, kInt, kFloat } kind = kNone;
  int64_t integer = 0;
  double real = 0;
};

Number decode_number(Json attribute) {
  const auto integer = [](Json json) {
    return Number{Number::kInt, as_int(json), static_cast<double>(as_int(json))};
  };
  const std::string_view kind = kind_of(attribute);
  if (kind == "0.a_i32" || kind == "0.a_i64" || kind == "0.a_index" || kind == "0.a_bool") {
    return integer(payload_of(attribute));
  }
  if (kind == "0.a_f32" || kind == "0.a_f64") {
    const double real = as_float(payload_of(attribute));
    return {Number::kFloat, 0, kind == "0.a_f32" ? static_cast<float>(real) : real};
  }
  if (kind != "1.a_scalar") return {};
  const Json value = item(payload_of(attribute), 1);
  const bool is_float =
      as_string(item(payload_of(attribute), 0)).find("float") != std::string_view::npos;
  return is_float ? Number{Number::kFloat, 0, as_float(value)} : integer(value);
}

Attr decode_array(const Context& context, JsonArray items) {
  std::vector<int64_t> ints;
  std::vector<double> floats;
  for (const Json element : items) {
    const Number number = decode_number(element);
    if (number.kind == Number::kNone) {
      std::vector<Attr> attrs;
      for (const Json other : items) attrs.push_back(decode_attribute(context, other));
      return std::ranges::count(attrs, Attr()) > 0 ? Attr() : context.attr(attrs);
    }
    if (number.kind == Number::kInt) ints.push_back(number.integer);
    floats.push_back(number.real);
  }
  return ints.size() == floats.size() ? context.attr(ints) : context.attr(floats);
}

}  // namespace

Type decode_type(const Context& context, Json type) {
  const std::string_view kind = kind_of(type);
  if (kind == "0.t_dtensor") return decode_tensor(context, member(type, "D"));
  if (kind == "1.t_dense_tensor_array") {
    const Type element = decode_tensor(context, member(type, "D"));
    return paddle::array_type(context, element ? element : context.tensor_type(DType::kF32));
  }
  if (kind != "0.t_vec") return {};
  std::vector<Type> elements;
  for (const Json element : as_array(member(type, "D"))) {
    const Type decoded = decode_type(context, element);
    if (!decoded) return {};
    elements.push_back(decoded);
  }
  return paddle::vec_type(context, elements);
}

int64_t decode_lod_levels(Json type) {
  JsonArray lod;
  return type["D"].at(3).get(lod) == simdjson::SUCCESS ? static_cast<int64_t>(lod.size()) : 0;
}

Attr decode_attribute(const Context& context, Json attribute) {
  const std::string_view kind = kind_of(attribute);
  if (kind == "0.a_bool") return context.attr(as_int(payload_of(attribute)) != 0);
  if (const Number number = decode_number(attribute); number.kind != Number::kNone) {
    return number.kind == Number::kInt ? context.attr(number.integer) : context.attr(number.real);
  }
  if (kind == "0.a_array") return decode_array(context, as_array(payload_of(attribute)));
  if (kind == "1.a_intarray") {
    std::vector<int64_t> ints;
    for (const Json element : as_array(payload_of(attribute))) ints.push_back(as_int(element));
    return context.attr(ints);
  }
  if (kind == "0.a_str" || kind == "0.a_tensorname" || kind == "1.a_layout" ||
      kind == "1.a_dtype") {
    const std::string_view text = as_string(payload_of(attribute));
    return kind == "1.a_dtype" && text.starts_with("Undefined") ? Attr() : context.attr(text);
  }
  if (kind == "0.a_type") {
    const Type type = decode_type(context, payload_of(attribute));
    return type ? context.attr(type) : Attr();
  }
  if (kind != "1.a_place" && kind != "0.a_pointer") {
    unsupported("attributes of the kind ", kind, " are not supported");
  }
  return {};
}

Attrs decode_attributes(const Context& context, Json op) {
  Attrs attrs;
  for (const Json entry : as_array(member(op, "A"))) {
    const std::string_view name = as_string(member(entry, "N"));
    if (!is_annotation(name))
      attrs.push_back({name, decode_attribute(context, member(entry, "AT"))});
  }
  return attrs;
}

std::optional<Json> find_attribute(Json op, std::string_view list, std::string_view name) {
  const std::optional<Json> entries = find_member(op, list);
  if (!entries) return std::nullopt;
  for (const Json entry : as_array(*entries)) {
    if (as_string(member(entry, "N")) == name) return member(entry, "AT");
  }
  return std::nullopt;
}

}  // namespace oarlock::pir_json
