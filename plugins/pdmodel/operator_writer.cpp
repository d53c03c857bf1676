#include "operator_writer.hpp"

#include <algorithm>

#include "oarlock/paddle/types.hpp"
#include "oarlock/paddle/writing.hpp"

namespace oarlock::pdmodel {
namespace {

using namespace sdk;

// Of a list of sizes that is split into one variable for each.
constexpr int64_t kMaxListLength = 1 << 12;

bool is_one_of(std::string_view name, std::string_view spaced_names) {
  return spaced_names.find(cat(' ', name, ' ')) != spaced_names.npos;
}

std::string_view short_name(Op op) { return op.name().substr(op.name().find('.') + 1); }
bool is_constant(Op op) { return op.is("paddle.full") || op.is("paddle.full_int_array"); }

const std::string& element_of(const Names& list, int64_t index) {
  require(index >= 0 && index < std::ssize(list), "a list of ", list.size(),
          " variables has no element ", index);
  return list[index];
}

Literal literal_of(Attr attr) {
  // clang-format off
  switch (attr.kind()) {
    case OAR_ATTR_BOOL: return attr.as_bool();
    case OAR_ATTR_INT: return attr.as_int();
    case OAR_ATTR_FLOAT: return attr.as_float();
    case OAR_ATTR_INTS: return IntList(attr.as_ints().begin(), attr.as_ints().end());
    case OAR_ATTR_FLOATS: return FloatList(attr.as_floats().begin(), attr.as_floats().end());
    default: return std::string(attr.as_string());
  }
  // clang-format on
}

// The attribute that a constant operand was made from, if it is one.
std::optional<Literal> constant_of(Value value) {
  const Op op = value.producer();
  if (!is_constant(op)) return std::nullopt;
  if (op.is("paddle.full") && element_count(value.dims()) != 1) return std::nullopt;
  return literal_of(op.attr("value"));
}

// Whether an attribute that the legacy operator lacks can be left out.
bool is_harmless(Op op, std::string_view name, const Literal& value) {
  if (name == "dtype") return op.is("paddle.arange");
  if (is_one_of(name,
                " fix_seed is_test legacy_scale output_size seed sparse stable ties_away values "))
    return true;
  return value == Literal(false) || value == Literal(int64_t{0}) || value == Literal(0.0) ||
         value == Literal(IntList()) || value == Literal(std::string());
}

// Shape inference reads an attribute even where a tensor overrides it, and takes -1 for unknown.
Literal placeholder(const Field& field, const Slot& slot, const Names& names) {
  if (field.kind == Kind::kFloat) return field.fallback.value_or(0.0);
  if (field.kind != Kind::kInts && field.kind != Kind::kLongs)
    return field.fallback.value_or(int64_t{0});
  constexpr size_t kPad3dSides = 6;
  return slot.is_list ? IntList(names.size(), -1)
                      : IntList(field.name == "paddings" ? kPad3dSides : 0, 0);
}

void set_values(wire::Operator& out, DType dtype, const Literal& values) {
  if (dtype == DType::kF64) {
    wire::Attribute& attribute = *out.add_attributes();
    attribute.set_name("fp64_values");
    attribute.set_kind(kDoublesAttribute);
    const auto reals = std::get<FloatList>(*convert(values, Kind::kFloats));
    attribute.mutable_f64s()->Add(reals.begin(), reals.end());
  } else if (dtype == DType::kF32) {
    set_attribute(out, "fp32_values", Kind::kFloats, values);
  } else if (dtype == DType::kI64) {
    set_attribute(out, "int64_values", Kind::kLongs, values);
  } else if (dtype == DType::kI32 || dtype == DType::kBool) {
    set_attribute(out, dtype == DType::kI32 ? "int32_values" : "bool_values", Kind::kInts, values);
  } else {
    unsupported("the legacy format has no lists of ", dtype);
  }
}

void set_scalars(wire::Operator& out, const Literal& values) {
  wire::Attribute& attribute = *out.add_attributes();
  attribute.set_name("values");
  attribute.set_kind(kScalarsAttribute);
  const auto* ints = std::get_if<IntList>(&values);
  const auto reals = std::get<FloatList>(*convert(values, Kind::kFloats));
  for (size_t i = 0; i < reals.size(); ++i) {
    wire::Scalar& scalar = *attribute.add_scalars();
    scalar.set_kind(ints ? kIntegerScalar : kRealScalar);
    ints ? scalar.set_integer((*ints)[i]) : scalar.set_real(reals[i]);
  }
}

void set_dtype(wire::Operator& out, std::string_view name, DType dtype) {
  set_attribute(out, name, Kind::kInt, int64_t{paddle::names_of(dtype).code});
}

void set_fill_value(wire::Operator& out, const Literal& value) {
  const auto* integer = std::get_if<int64_t>(&value);
  const double real = std::get<double>(*convert(value, Kind::kFloat));
  set_attribute(out, "value", Kind::kFloat, real);
  set_attribute(out, "str_value", Kind::kString, integer ? cat(*integer) : cat(real));
}

// Stepping backwards, Paddle 2 takes the end -1, and no other, for "through the first element".
void mend_backward_ends(Op op, wire::Operator& out, size_t ends_operand, Kind kind) {
  const auto ends = constant_of(op.operand(ends_operand)),
             steps = constant_of(op.operand(ends_operand + 1));
  if (!ends || !steps) return;
  IntList mended = std::get<IntList>(*convert(*ends, kind));
  const IntList directions = std::get<IntList>(*convert(*steps, kind));
  const Ints axes = op.ints_attr("axes");
  for (size_t i = 0; i < std::min({mended.size(), directions.size(), axes.size()}); ++i) {
    if (directions[i] >= 0) continue;
    if (mended[i] == -1) unsupported("a backward slice that ends at -1 has no legacy counterpart");
    const int64_t size = op.operand(0).dim(axes[i]);
    if (mended[i] < -(size == kUnknownDim ? INT32_MAX / 2 : size)) mended[i] = -1;
  }
  set_attribute(out, "ends", kind, mended);
}

// What the rule leaves to the reader's expansions, the other way round.
void complete(Op op, wire::Operator& out) {
  const std::string_view name = short_name(op);
  const wire::Attribute* axes = find_attribute(out, name == "logsumexp" ? "axis" : "dim");
  if (out.type().starts_with("reduce_") || is_one_of(name, " logsumexp frobenius_norm ")) {
    if (axes && axes->kind() == kIntsAttribute && axes->i32s().empty()) {
      set_attribute(out, "reduce_all", Kind::kBool, true);
    }
  }
  if (name == "cast" || (name == "sum" && op.attr("dtype")))
    set_dtype(out, "in_dtype", op.operand(0).dtype());
  if (op.attr("legacy_scale") && op.bool_attr("legacy_scale")) {
    set_attribute(out, "scale", Kind::kFloat,
                  op.floats_attr("scale").empty() ? 0 : op.floats_attr("scale")[0]);
  }
  if (name == "slice_array_dense") {
    set_attribute(out, "ends", Kind::kInts, IntList{INT32_MAX});
    set_attribute(out, "decrease_axis", Kind::kInts, IntList{0});
  }
  if (name.starts_with("slice_array")) {
    set_attribute(out, "axes", Kind::kInts, IntList{0});
    set_attribute(out, "infer_flags", Kind::kInts, IntList{out.inputs_size() > 1 ? -1 : 1});
  }
  if (name == "unpool") set_attribute(out, "unpooling_type", Kind::kString, "max");
  if (name == "deformable_conv" && !op.operand(3)) out.set_type("deformable_conv_v1");
  if (name == "strided_slice") mend_backward_ends(op, out, 2, Kind::kInts);
  if (name == "set_value") mend_backward_ends(op, out, 2, Kind::kLongs);
  if (name == "set_value_with_tensor") mend_backward_ends(op, out, 3, Kind::kLongs);
  if (name == "isclose" || name == "allclose") {
    for (const char* tolerance : {"rtol", "atol"}) {
      const double value = find_attribute(out, tolerance)->f32();
      set_attribute(out, tolerance, Kind::kString, cat(value));
    }
  }
  if (name == "tril") set_attribute(out, "lower", Kind::kBool, true);
  if (name == "assign_value") set_values(out, op.result().dtype(), literal_of(op.attr("values")));
  if (name == "set_value") set_scalars(out, literal_of(op.attr("values")));
  if (name.starts_with("set_value")) set_dtype(out, "dtype", op.result().dtype());
  if (name == "full_batch_size_like") set_fill_value(out, literal_of(op.attr("value")));
  if (name == "full_with_tensor" && constant_of(op.operand(0)))
    set_fill_value(out, *constant_of(op.operand(0)));
  // Shape inference would read bounds from the attributes wherever a flag is not -1.
  if (name == "strided_slice" || (name == "slice" && out.inputs_size() > 1)) {
    set_attribute(out, "infer_flags", Kind::kInts, IntList(op.ints_attr("axes").size(), -1));
  }
}

}  // namespace

bool has_legacy_operator(Op op) {
  return find_rule_giving(short_name(op)) ||
         is_one_of(short_name(op),
                   " array_write combine full full_int_array shape64 "
                   "vec_slice vec_split ");
}

Names OperatorWriter::new_names(Type type) {
  if (type.name() != paddle::kVec) return {blocks_.temporary(type)};
  Names names;
  for (const Type element : paddle::vec_elements(type)) names.push_back(blocks_.temporary(element));
  return names;
}

// Most constants become attributes, so one is written only where a variable must hold it.
Names OperatorWriter::names_of(Value value) {
  const Op producer = value.producer();
  if (is_constant(producer)) {
    const Names names = new_names(value.type());
    write_constant(producer, names[0]);
    return names;
  }
  if (!producer.is("paddle.combine")) {
    const auto found = names_.find(value.abi());
    if (found != names_.end()) return found->second;
    if (!producer) unsupported("an operand has no legacy counterpart");
    unsupported("result ", value.result_index(), " of ", producer.name(),
                " has no legacy counterpart");
  }
  Names names;
  for (const Value element : producer.operands()) names.push_back(name_of(element));
  return names;
}

std::string OperatorWriter::name_of(Value value) {
  const Names names = names_of(value);
  if (names.size() != 1) unsupported("the legacy format needs a tensor here, not ", value.type());
  return names[0];
}

void OperatorWriter::copy(const std::string& from, const std::string& to) {
  if (from != to) blocks_.append("assign", {{"X", {from}}}, {{"Out", {to}}});
}

void OperatorWriter::copy(Value from, const std::string& to, Type type) {
  if (!type.is_tensor() || from.rank() == type.rank()) return copy(name_of(from), to);
  wire::Operator& out =
      blocks_.append("reshape2", {{"X", {name_of(from)}}},
                     {{"Out", {to}}, {"XShape", {blocks_.temporary(kTensorVariable)}}});
  set_attribute(out, "shape", Kind::kInts, IntList(type.rank(), 1));
}

std::string OperatorWriter::cast(Value value, DType dtype) {
  return cast(name_of(value), value.type(), dtype);
}

std::string OperatorWriter::cast(const std::string& name, Type type, DType dtype) {
  if (type.dtype() == dtype) return name;
  const std::string result = blocks_.temporary(context_.tensor_type(dtype, type.dims()));
  wire::Operator& out = blocks_.append("cast", {{"X", {name}}}, {{"Out", {result}}});
  set_dtype(out, "in_dtype", type.dtype());
  set_dtype(out, "out_dtype", dtype);
  return result;
}

void OperatorWriter::fill(const std::string& name, Type type, const Literal& value) {
  wire::Operator& out = blocks_.append("fill_constant", {}, {{"Out", {name}}});
  const Dims dims = paddle::smallest_dims(type);
  set_attribute(out, "shape", Kind::kLongs, IntList(dims.begin(), dims.end()));
  set_dtype(out, "dtype", type.dtype());
  set_fill_value(out, value);
}

void OperatorWriter::write_constant(Op op, const std::string& name) {
  const Literal value = literal_of(op.attr("value"));
  if (op.is("paddle.full")) return fill(name, op.result().type(), value);
  wire::Operator& out = blocks_.append("assign_value", {}, {{"Out", {name}}});
  set_attribute(out, "shape", Kind::kInts, IntList{op.result().dim(0)});
  set_dtype(out, "dtype", op.result().dtype());
  set_values(out, op.result().dtype(), value);
}

void OperatorWriter::write_array_edit(Op op) {
  std::string array = name_of(op.operand(0));
  if (paddle::must_copy_array(op)) {
    const std::string old = std::exchange(array, blocks_.temporary(op.result().type()));
    copy(old, array);
  }
  blocks_.append("write_to_array",
                 {{"X", {name_of(op.operand(1))}}, {"I", {cast(op.operand(2), DType::kI64)}}},
                 {{"Out", {array}}});
  bind(op.result(), {array});
}

void OperatorWriter::write(Op op) {
  const std::string_view name = short_name(op);
  if (is_constant(op) || name == "combine") return;
  // The first versions of the interpolations have their own sums for a fractional scale.
  if (op.attr("legacy_scale") && op.bool_attr("legacy_scale"))
    return write_by_rule(op, *find_rule(name));
  if (name == "array_write") return write_array_edit(op);
  if (name == "vec_slice") {
    return bind(op.result(), {element_of(names_of(op.operand(0)), op.int_attr("index"))});
  }
  if (name == "vec_split") {
    const Names names = names_of(op.operand(0));
    for (int64_t i = 0; i < std::ssize(op.results()); ++i)
      bind(op.result(i), {element_of(names, i)});
  } else if (name == "shape64") {
    const Type narrow = context_.tensor_type(DType::kI32, op.result().dims());
    const std::string shape = blocks_.temporary(narrow);
    blocks_.append("shape", {{"Input", {name_of(op.operand(0))}}}, {{"Out", {shape}}});
    bind(op.result(), {cast(shape, narrow, DType::kI64)});
  } else if (name == "matmul" && keeps_lod_) {
    write_by_rule(op, *find_rule("matmul"));
  } else {
    write_by_rule(op, *find_rule_giving(name));
  }
}

// Legacy kernels read the tensors that stand for sizes, axes and bounds as int32.
Names OperatorWriter::names_for_slot(Value value, const OperandRule& rule, const Slot& slot) {
  const bool is_size = rule.field ? rule.field->kind != Kind::kFloat
                                  : slot.name == "OutSize" || slot.name == "SizeTensor";
  Names names = names_of(value);
  const bool is_vec = value.type().name() == paddle::kVec;
  std::vector<Type> types = is_vec ? paddle::vec_elements(value.type()) : std::vector{value.type()};
  require(names.size() == types.size(), names.size(), " variables cannot hold ", value.type());
  if (slot.is_list && !is_vec && element_count(value.dims()) != 1) {
    require(value.rank() == 1 && value.dim(0) > 0 && value.dim(0) <= kMaxListLength, value.type(),
            " cannot become a list of numbers");
    types.assign(value.dim(0), context_.tensor_type(value.dtype(), {1}));
    Names parts;
    for (const Type type : types) parts.push_back(blocks_.temporary(type));
    wire::Operator& out = blocks_.append("split", {{"X", names}}, {{"Out", parts}});
    set_attribute(out, "num", Kind::kInt, value.dim(0));
    names = parts;
  }
  for (size_t i = 0; is_size && i < names.size(); ++i)
    names[i] = cast(names[i], types[i], DType::kI32);
  return names;
}

Slots OperatorWriter::result_slots(Op op, const Rule& rule, const Slots& inputs) {
  Slots outputs;
  for (size_t i = 0; i < rule.results.size(); ++i) {
    const Slot& slot = rule.results[i];
    const Value result = op.result(i);
    Names names = result ? new_names(result.type()) : Names{blocks_.temporary(kTensorVariable)};
    // The reader gives no value to a result that only training computes.
    bool has_value = !slot.is_training_state;
    // Paddle insists that running statistics are updated in place, even when it leaves them alone.
    for (const auto& [input, variables] : inputs) {
      const bool is_same =
          slot.name == cat(input, "Out") || (input == "InScale" && slot.name == "OutScale");
      if (!slot.is_training_state || !is_same) continue;
      names = variables;
      has_value = true;
    }
    while (op.is("paddle.einsum") && i > 0 && names.size() < inputs[0].second.size()) {
      names.push_back(blocks_.temporary(kTensorVariable));
    }
    if (result && has_value) bind(result, names);
    if (!is_one_of(slot.name, " OutState OutAccum OutScales "))
      outputs.emplace_back(slot.name, names);
  }
  if (is_one_of(rule.legacy_name,
                " flatten_contiguous_range reshape2 squeeze2 transpose2 unsqueeze2 ")) {
    outputs.emplace_back("XShape", Names{blocks_.temporary(kTensorVariable)});
  }
  return outputs;
}

void OperatorWriter::write_by_rule(Op op, const Rule& rule) {
  Slots inputs;
  std::vector<std::pair<const Field*, Literal>> constants;
  std::vector<std::pair<const Field*, Names>> tensor_attributes;
  for (size_t i = 0; i < op.operands().size(); ++i) {
    const Value value = op.operand(i);
    if (!value) continue;
    if (i >= rule.operands.size()) unsupported("operand ", i, " has no legacy counterpart");
    const auto& [slots, field] = rule.operands[i];
    const std::optional<Literal> constant = constant_of(value);
    if (constant && op.is("paddle.full_with_tensor") && i == 0) continue;
    if (constant && field) {
      constants.emplace_back(&*field, *constant);
    } else if (!slots.empty()) {
      const auto match =
          std::ranges::find(slots, value.type().name() == paddle::kVec, &Slot::is_list);
      const Slot& slot = match == slots.end() ? slots[0] : *match;
      const Names names = op.is("paddle.arange") ? Names{cast(value, op.result().dtype())}
                                                 : names_for_slot(value, rule.operands[i], slot);
      if (!slot.is_list && names.size() != 1) unsupported("operand ", i, " must be one tensor");
      inputs.emplace_back(slot.name, names);
      if (field) constants.emplace_back(&*field, placeholder(*field, slot, names));
    } else if (field) {
      tensor_attributes.emplace_back(&*field, names_of(value));
    } else if (op.is("paddle.histogram")) {
      unsupported("weights have no legacy counterpart");
    }
  }
  const Slots outputs = result_slots(op, rule, inputs);
  wire::Operator& out = blocks_.append(rule.legacy_name, inputs, outputs);
  for (const auto& [field, value] : constants)
    set_attribute(out, field->legacy_name, field->kind, value);
  for (const auto& [field, names] : tensor_attributes) {
    blocks_.add_variable_attribute(out, field->legacy_name, names, names.size() != 1);
  }
  for (const oar_named_attr& attr : op.attrs()) {
    const std::string_view name = from_abi(attr.name);
    const Literal value = literal_of(attr.value);
    const auto field = std::ranges::find(rule.attributes, name, &Field::name);
    if (field != rule.attributes.end()) {
      set_attribute(out, field->legacy_name, field->kind, value);
    } else if (!is_harmless(op, name, value)) {
      unsupported("the attribute '", name, "' has no legacy counterpart");
    }
  }
  complete(op, out);
}

}  // namespace oarlock::pdmodel
