#include "expansions.hpp"

#include <algorithm>
#include <cmath>

namespace oarlock::pdmodel {
namespace {

using namespace sdk;

int64_t rank_of(Value value) { return static_cast<int64_t>(value.rank()); }
std::string_view dtype_of(Value value) { return paddle::names_of(value.dtype()).name; }

Value squeeze(Operation& op, Value x, const IntList& axes) {
  return op.emit("squeeze", {x, op.operand_for(axes)});
}
Value unsqueeze(Operation& op, Value x, const IntList& axes) {
  return op.emit("unsqueeze", {x, op.operand_for(axes)});
}
Value flatten(Operation& op, Value x, int64_t first, int64_t last) {
  return first == last ? x : op.emit("flatten", {x}, {{"start_axis", first}, {"stop_axis", last}});
}

// The axes before `axis` become the rows and the others the columns.
Value to_matrix(Operation& op, Value x, int64_t axis) {
  require(axis >= 0 && axis <= rank_of(x), x.type(), " cannot be split at axis ", axis);
  if (axis == 0) return op.emit("reshape", {x, op.operand_for(IntList{1, -1})});
  if (axis == rank_of(x)) return op.emit("reshape", {x, op.operand_for(IntList{-1, 1})});
  return flatten(op, flatten(op, x, axis, rank_of(x) - 1), 0, axis - 1);
}

void nothing(Operation&) {}

void identity(Operation& op) {
  const std::string_view slot = op.type() == "print" ? "In" : "X";
  if (!op.has_input(slot)) return;
  for (const VariableId id : op.outputs("Out")) op.variables.set(id, op.input(slot));
}

// The operand of lower rank starts at `axis`, where NumPy would align its end.
void elementwise(Operation& op) {
  Draft draft = op.draft();
  Value &x = draft.operands[0], &y = draft.operands[1];
  Value& smaller = x.rank() < y.rank() ? x : y;
  const int64_t gap = std::abs(rank_of(x) - rank_of(y)), axis = op.integer("axis", -1);
  require(gap == 0 || (axis >= -gap - 1 && axis < static_cast<int64_t>(kMaxRank)), "the axis ",
          axis, " is out of range");
  if (gap > 0 && element_count(smaller.dims()) != 1) {
    const int64_t trailing = axis < 0 ? -axis - 1 : gap - axis;
    require(trailing >= 0, smaller.type(), " does not fit at axis ", axis);
    IntList axes;
    for (int64_t i = 0; i < trailing; ++i) axes.push_back(rank_of(smaller) + i);
    if (trailing > 0) smaller = unsqueeze(op, smaller, axes);
  }
  op.finish(draft);
}

void pow(Operation& op) {
  if (!op.has_input("FactorTensor")) return op.finish();
  const Value x = op.input("X");
  const Value factor = op.emit("cast", {op.input("FactorTensor")}, {{"dtype", dtype_of(x)}});
  op.finish({"elementwise_pow", {x, op.emit("reshape", {factor, op.operand_for(IntList())})}});
}

// Paddle 2 rounds halves away from zero and Paddle 3 to even.
void round_ties_away(Operation& op) {
  Draft draft = op.draft();
  if (op.text("mode", op.type() == "round" ? "nearest" : "") == "nearest") {
    draft.attrs.push_back({"ties_away", true});
  }
  op.finish(draft);
}

// Before 2.0 these tested the whole tensor.
void test_whole_tensor(Operation& op) {
  const Value each = op.emit(op.type(), {op.input("X")});
  op.assign("Out", op.emit(op.type() == "isfinite" ? "all" : "any", {each}, {{"axis", IntList()}}));
}

void reduce(Operation& op) {
  if (op.flag("reduce_all"))
    op.override_attribute(op.type() == "logsumexp" ? "axis" : "dim", IntList());
  op.finish();
}

void matmul(Operation& op) {
  if (op.integer("head_number", 1) != 1) unsupported("head_number is not supported");
  Value product = op.emit(op.draft());
  const double alpha = op.real("alpha", 1);
  if (alpha != 1) product = op.emit("scale", {product, op.operand_for(alpha)});
  op.assign("Out", product);
}

// The result has the first `x_axes` dimensions of x, then those of y after its first `y_axes`.
Value flattened_product(Operation& op, Value x, int64_t x_axes, Value y, int64_t y_axes) {
  require(x_axes > 0 && x_axes < rank_of(x) && y_axes > 0 && y_axes < rank_of(y), x.type(), " and ",
          y.type(), " cannot be split after ", x_axes, " and ", y_axes, " axes");
  const Value product =
      op.emit("matmul", {flatten(op, x, x_axes, rank_of(x) - 1), to_matrix(op, y, y_axes)});
  if (y_axes + 1 == rank_of(y)) return product;
  IntList shape(x_axes, 0);
  shape.insert(shape.end(), y.dims().begin() + y_axes, y.dims().end());
  return op.emit("reshape", {product, op.operand_for(shape)});
}

void mul(Operation& op) {
  op.assign("Out", flattened_product(op, op.input("X"), op.integer("x_num_col_dims", 1),
                                     op.input("Y"), op.integer("y_num_col_dims", 1)));
}

void fully_connected(Operation& op) {
  const std::string activation = op.text("activation_type");
  if (op.flag("padding_weights")) unsupported("padded weights are not supported");
  if (!activation.empty() && activation != "relu") {
    unsupported("the activation '", activation, "' is not supported");
  }
  Value y =
      flattened_product(op, op.input("Input"), op.integer("in_num_col_dims", 1), op.input("W"), 1);
  if (op.has_input("Bias")) y = op.emit("add", {y, op.input("Bias")});
  op.assign("Out", activation.empty() ? y : op.emit("relu", {y}));
}

void cosine_similarity(Operation& op) {
  const Value x = to_matrix(op, op.input("X"), 1), y = to_matrix(op, op.input("Y"), 1);
  const auto dot = [&](Value a, Value b) {
    return op.emit("sum", {op.emit("multiply", {a, b}), op.operand_for(IntList{1})},
                   {{"keepdim", true}});
  };
  const Value x_norm = op.emit("sqrt", {dot(x, x)}), y_norm = op.emit("sqrt", {dot(y, y)});
  op.assign("Out", op.emit("divide", {dot(x, y), op.emit("multiply", {x_norm, y_norm})}));
  op.assign("XNorm", x_norm);
  op.assign("YNorm", y_norm);
}

// The text is exact where the float attribute is not.
Literal fill_value(Operation& op) {
  const std::string text = op.text("str_value");
  return text.empty() ? op.attribute("value").value_or(0.0) : parse_scalar(text);
}

// Paddle's tracer fills unassigned variables with 1.77113e27, or 1.77113e279 before 2.4.
void mark_if_filler(Operation& op, double value) {
  const auto is_near = [&](double magic) { return std::abs(value / magic - 1) < 1e-6; };
  if (!is_near(1.77113e27) && !is_near(1.77113e279)) return;
  for (const VariableId id : op.outputs("Out")) op.variables.mark_filler(op.variables.get(id));
}

void fill_constant(Operation& op) {
  const Literal value = fill_value(op);
  const double real = std::get<double>(*convert(value, Kind::kFloat));
  if (op.has_input("ValueTensor") || op.has_input("ShapeTensor") ||
      op.has_input("ShapeTensorList")) {
    Draft draft = op.draft();
    if (!draft.operands[0]) draft.operands[0] = op.operand_for(value);
    return op.finish(draft);
  }
  const Literal dtype = convert(op.integer("dtype", -1), Kind::kDtype).value_or("float32");
  op.finish({"full",
             {},
             {{"shape", op.ints("shape")}, {"value", attr_of(value)}, {"dtype", attr_of(dtype)}}});
  mark_if_filler(op, real);
}

void fill_batch_size_like(Operation& op) {
  op.override_attribute("value", fill_value(op));
  op.finish();
}

// Each dtype had its own attribute until 2.5.
Literal stored_values(Operation& op) {
  for (const char* name : {"values", "fp32_values", "fp64_values", "fp16_values", "int64_values",
                           "int32_values", "int8_values", "bool_values"}) {
    const std::optional<Literal> values = op.attribute(name);
    if (values && values != Literal(IntList()) && values != Literal(FloatList())) return *values;
  }
  return IntList();
}

void assign_value(Operation& op) {
  Draft draft = op.draft();
  const Literal values = stored_values(op);
  draft.attrs.push_back({"values", attr_of(values)});
  op.finish(draft);
  const auto* floats = std::get_if<FloatList>(&values);
  if (floats && floats->size() == 1) mark_if_filler(op, floats->front());
}

// Going backwards, Paddle 2 reads an end of -1 as "through the first element".
void mend_backward_ends(Operation& op, std::string_view steps_name) {
  IntList ends = op.ints("ends");
  const IntList steps = op.ints(steps_name);
  for (size_t i = 0; i < std::min(ends.size(), steps.size()); ++i) {
    if (ends[i] == -1 && steps[i] < 0) ends[i] = -INT32_MAX;
  }
  if (ends != op.ints("ends")) op.override_attribute("ends", ends);
}

void set_value(Operation& op) {
  mend_backward_ends(op, "steps");
  if (op.has_input("ValueTensor")) op.use_rule_giving("set_value_with_tensor");
  if (op.ints("steps").empty()) op.override_attribute("steps", IntList(op.ints("axes").size(), 1));
  Draft draft = op.draft();
  if (!op.has_input("ValueTensor")) draft.attrs.push_back({"values", attr_of(stored_values(op))});
  op.finish(draft);
}

// Without a dtype the result has that of the first operand.
void sequence_of_numbers(Operation& op) {
  Draft draft = op.draft();
  if (draft.attrs.empty()) draft.attrs.push_back({"dtype", dtype_of(draft.operands[0])});
  op.finish(draft);
}

// The first versions wanted a last axis of size 1 on their indices, and dropped it.
void lookup_table(Operation& op) {
  Draft draft = op.draft();
  draft.operands[0] = squeeze(op, draft.operands[0], {-1});
  op.finish(draft);
}

void one_hot(Operation& op) {
  Draft draft = op.draft();
  if (op.type() == "one_hot") draft.operands[0] = squeeze(op, draft.operands[0], {-1});
  const Value hot = op.emit(draft);
  const Literal dtype = convert(op.integer("dtype", -1), Kind::kDtype).value_or("float32");
  op.assign("Out", dtype == Literal("float32")
                       ? hot
                       : op.emit("cast", {hot}, {{"dtype", attr_of(dtype)}}));
}

void flatten_to_matrix(Operation& op) {
  op.assign("Out", to_matrix(op, op.input("X"), op.integer("axis", 1)));
}

void split(Operation& op) {
  if (op.integer("num", 0) > 0) op.use_rule_giving("split_with_num");
  op.finish();
}

void triangle(Operation& op) {
  op.use_rule_giving(op.flag("lower") ? "tril" : "triu");
  op.finish();
}

void repeat_interleave(Operation& op) {
  if (op.has_input("RepeatsTensor")) op.use_rule_giving("repeat_interleave_with_tensor_index");
  op.finish();
}

void slice(Operation& op) {
  Draft draft = op.draft();
  if (draft.operands[0].type().is_list()) {
    const auto results = op.outputs("Out");
    const bool gives_array = !results.empty() && op.variable(results[0]).kind() == kArrayVariable;
    draft = {gives_array ? "slice_array" : "slice_array_dense", draft.operands};
    if (!gives_array) draft.operands.pop_back();
  }
  op.finish(draft);
}

void strided_slice(Operation& op) {
  mend_backward_ends(op, "strides");
  const Value part = op.emit(op.draft());
  const IntList dropped = op.ints("decrease_axis");
  op.assign("Out", dropped.empty() ? part : squeeze(op, part, dropped));
}

// pad2d lists top, bottom, left, right; pad3d starts with the last axis and has one more.
void pad2d(Operation& op) {
  if (!op.has_input("Paddings")) {
    const IntList pads = op.ints("paddings");
    require(pads.size() == 4, "paddings needs 4 values but has ", pads.size());
    op.override_attribute("paddings", IntList{pads[2], pads[3], pads[0], pads[1], 0, 0});
  }
  const bool channels_last = op.text("data_format", "NCHW") == "NHWC";
  op.override_attribute("data_format", channels_last ? "NDHWC" : "NCDHW");
  if (op.text("mode") == "edge") op.override_attribute("mode", "replicate");
  Draft draft = op.draft();
  if (op.has_input("Paddings")) {
    const Value order = op.operand_for(IntList{2, 3, 0, 1}), axis = op.operand_for(int64_t{0});
    const Value pads = op.emit("gather", {draft.operands[1], order, axis});
    const Value depth =
        op.emit("full", {}, {{"shape", {2}}, {"value", 0}, {"dtype", dtype_of(pads)}});
    draft.operands[1] = op.emit("concat", {op.emit("combine", {pads, depth}), axis});
  }
  const IntList depth_axis = {channels_last ? 1 : 2};
  draft.operands[0] = unsqueeze(op, draft.operands[0], depth_axis);
  op.assign("Out", squeeze(op, op.emit(draft), depth_axis));
}

// The first versions had one scale for all axes, and 0 for none.
void interpolate(Operation& op) {
  const FloatList scale = op.floats("scale");
  if (scale.size() == 1) {
    const size_t axes = scale[0] > 0 ? std::max<size_t>(op.input("X").rank(), 2) - 2 : 0;
    op.override_attribute("scale", FloatList(axes, scale[0]));
  }
  Draft draft = op.draft();
  // They also stepped by input / output, which only a whole scale makes the same as 1 / scale.
  const bool is_whole = scale.size() != 1 || scale[0] == std::floor(scale[0]);
  if (!op.type().ends_with("_v2") && (!is_whole || op.has_input("Scale"))) {
    draft.attrs.push_back({"legacy_scale", true});
  }
  op.finish(draft);
}

// Files before 3.0 give the range of the steps by the bit count alone.
void linear_quantisation(Operation& op) {
  const int64_t bits = op.integer("bit_length", 8);
  require(bits >= 1 && bits <= 32, "cannot quantise to ", bits, " bits");
  const int64_t half = int64_t{1} << (bits - 1);
  if (!op.attribute("qmax")) {
    op.override_attribute("qmin", -half);
    op.override_attribute("qmax", half - 1);
  }
  op.finish();
}

// Paddle's kernel takes only float64 tolerances, which the legacy attributes hold as text.
void is_close(Operation& op) {
  Draft draft = op.draft();
  for (Value& tolerance : std::span(draft.operands).subspan(2)) {
    if (tolerance.dtype() != DType::kF64)
      tolerance = op.emit("cast", {tolerance}, {{"dtype", "float64"}});
  }
  op.finish(draft);
}

// The first version answers [[-1]] where nothing is detected.
void first_multiclass_nms(Operation& op) {
  const Value boxes = op.emit(op.draft());
  const Attrs nothing = {{"shape", {1, 1}}, {"value", -1}, {"dtype", dtype_of(boxes)}};
  op.variables.build_if(
      op.emit("is_empty", {boxes}), [&] { op.assign("Out", op.emit("full", {}, nothing)); },
      [&] { op.assign("Out", boxes); }, [](VariableId) { return true; });
}

void write_to_array(Operation& op) {
  for (const VariableId id : op.outputs("Out")) {
    op.variables.set(id,
                     op.variables.write_array(op.variables.get(id), op.input("X"), op.input("I")));
  }
}

void select_input(Operation& op) {
  Values operands = op.inputs("X");
  const auto real =
      std::ranges::find_if(operands, [&](Value x) { return !op.variables.is_filler(x); });
  if (real == operands.end() && !operands.empty()) return op.assign("Out", operands[0]);
  for (Value& choice : operands) choice = op.variables.give_way(choice, *real);
  operands.insert(operands.begin(), op.input("Mask"));
  op.assign("Out", op.emit("select_input", operands));
}

struct NamedExpansion {
  std::string_view legacy_names;  // Each between spaces.
  Expansion expansion;
};

constexpr NamedExpansion kExpansions[] = {
    {" elementwise_add elementwise_sub elementwise_mul elementwise_div elementwise_floordiv "
     "elementwise_mod elementwise_pow elementwise_max elementwise_min elementwise_fmax "
     "elementwise_fmin equal not_equal less_than less_equal greater_than greater_equal ",
     elementwise},
    {" assign share_data memcpy depend print select_output moving_average_abs_max_scale ",
     identity},
    {" assert delete_var nop ", nothing},
    {" reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_all reduce_any reduce_amax "
     "reduce_amin frobenius_norm logsumexp ",
     reduce},
    {" nearest_interp linear_interp bilinear_interp bicubic_interp trilinear_interp "
     "nearest_interp_v2 linear_interp_v2 bilinear_interp_v2 bicubic_interp_v2 trilinear_interp_v2 ",
     interpolate},
    {" allclose isclose ", is_close},
    {" assign_value ", assign_value},
    {" cos_sim ", cosine_similarity},
    {" fc ", fully_connected},
    {" fill_constant ", fill_constant},
    {" fill_constant_batch_size_like ", fill_batch_size_like},
    {" flatten flatten2 ", flatten_to_matrix},
    {" isfinite isinf isnan ", test_whole_tensor},
    {" lookup_table ", lookup_table},
    {" matmul ", matmul},
    {" mul ", mul},
    {" multiclass_nms ", first_multiclass_nms},
    {" one_hot one_hot_v2 ", one_hot},
    {" pad2d ", pad2d},
    {" pow ", pow},
    {" quantize_linear dequantize_linear ", linear_quantisation},
    {" range linspace ", sequence_of_numbers},
    {" repeat_interleave ", repeat_interleave},
    {" round grid_sampler ", round_ties_away},
    {" select_input ", select_input},
    {" set_value ", set_value},
    {" slice ", slice},
    {" split ", split},
    {" strided_slice ", strided_slice},
    {" tril_triu ", triangle},
    {" write_to_array ", write_to_array},
};

}  // namespace

Expansion find_expansion(std::string_view legacy_name) {
  if (legacy_name.find(' ') != legacy_name.npos) return nullptr;
  const std::string word = cat(' ', legacy_name, ' ');
  for (const auto& [names, expansion] : kExpansions) {
    if (names.find(word) != names.npos) return expansion;
  }
  return nullptr;
}

}  // namespace oarlock::pdmodel
