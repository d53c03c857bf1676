// Elementwise operators and reductions.
#include <cmath>

#include "exporters.hpp"

namespace oarlock::onnx_model {
namespace {

bool on_bools(Op op) { return op.operand(0).dtype() == DType::kBool; }

Name by_dtype(GraphWriter& g, Op op, const char* for_bools, const char* for_numbers) {
  return g(on_bools(op) ? for_bools : for_numbers, g.names_of(op.operands()));
}

// ONNX orders only numbers.
Name number_of(GraphWriter& g, Value x) {
  return x.dtype() == DType::kBool ? g.cast(g.name_of(x), DType::kI32) : g.name_of(x);
}

Name compare(GraphWriter& g, Op op) {
  return g(op.is("tensor.less") ? "Less" : "LessOrEqual",
           {number_of(g, op.operand(0)), number_of(g, op.operand(1))});
}

Name select(GraphWriter& g, Op op) {
  const Name chosen = g("Where", {g.name_of(op.operand(0)), number_of(g, op.operand(1)),
                                  number_of(g, op.operand(2))});
  return op.result().dtype() == DType::kBool ? g.cast(chosen, DType::kBool) : chosen;
}

Name modulo(GraphWriter& g, Op op) {
  const Names x = g.names_of(op.operands());
  if (!is_float(op.result().dtype())) return g("Mod", x);
  const Name rest = g("Mod", x, {{"fmod", 1}});
  const Name signs = g("Mul", {g("Sign", {rest}), g("Sign", {x[1]})});
  return g("Where",
           {g("Less", {signs, g.scalar(op.result().dtype(), 0)}), g("Add", {rest, x[1]}), rest});
}

Name floor_divide(GraphWriter& g, Op op) {
  const Names x = g.names_of(op.operands());
  const Name quotient = g("Div", {g("Sub", {x[0], modulo(g, op)}), x[1]});
  return is_float(op.result().dtype()) ? g("Round", {quotient}) : quotient;
}

Name truncate(GraphWriter& g, Op op) {
  const Name x = g.name_of(op.operand(0));
  return g("Mul", {g("Sign", {x}), g("Floor", {g("Abs", {x})})});
}

// These two keep their digits near zero.
Name exp_minus_one(GraphWriter& g, Op op) {
  const Name x = g.name_of(op.operand(0));
  const DType dtype = op.result().dtype();
  return g("Mul", {g("Tanh", {g("Mul", {x, g.scalar(dtype, 0.5)})}),
                   g("Add", {g("Exp", {x}), g.scalar(dtype, 1)})});
}

Name log_one_plus(GraphWriter& g, Op op) {
  const Name x = g.name_of(op.operand(0)), one = g.scalar(op.result().dtype(), 1);
  const Name sum = g("Add", {x, one}), logarithm = g("Log", {sum});
  const Name corrected = g("Mul", {logarithm, g("Div", {x, g("Sub", {sum, one})})});
  const Name moderate = g("Where", {g("Equal", {sum, one}), x, corrected});
  return g("Where", {g("Less", {x, one}), moderate, logarithm});
}

Name silu(GraphWriter& g, Op op) {
  const Name x = g.name_of(op.operand(0));
  return g("Mul", {x, g("Sigmoid", {x})});
}

// An omitted bound would clip the infinities.
Name clamp(GraphWriter& g, Op op) {
  const DType dtype = op.result().dtype();
  const auto bound = [&](const char* name) {
    if (is_float(dtype)) return g.scalar(dtype, op.float_attr(name));
    const int bits = std::min(to_abi(dtype).bits - (to_abi(dtype).code == OAR_INT ? 1 : 0), 63);
    const double beyond = std::ldexp(1, bits), lowest = to_abi(dtype).code == OAR_INT ? -beyond : 0;
    if (op.float_attr(name) < beyond) return g.scalar(dtype, std::max(lowest, op.float_attr(name)));
    return g.cast(g("Squeeze", {g.ints({INT64_MAX >> (63 - bits)})}), dtype);
  };
  return g("Clip", {g.name_of(op.operand(0)), bound("min"), bound("max")});
}

Name parametric_relu(GraphWriter& g, Op op) {
  const Value x = op.operand(0), slope = op.operand(1);
  const Names names = g.names_of(op.operands());
  // ONNX's slope may not enlarge x.
  if (slope.is_constant() && equal(x.dims(), op.result().dims())) return g("PRelu", names);
  return g("Where", {g("Greater", {names[0], g.scalar(x.dtype(), 0)}), names[0], g("Mul", names)});
}

Name reduce(GraphWriter& g, Op op) {
  if (op.ints_attr("axes").empty()) return g.name_of(op.operand(0));
  const std::string_view kind = op.string_attr("kind");
  const char* op_type = kind == "sum"    ? "ReduceSum"
                        : kind == "mean" ? "ReduceMean"
                        : kind == "prod" ? "ReduceProd"
                        : kind == "min"  ? "ReduceMin"
                                         : "ReduceMax";
  const Name y = g(op_type, {number_of(g, op.operand(0)), g.ints(op.ints_attr("axes"))},
                   {{"keepdims", op.int_attr("keep_dims")}});
  return on_bools(op) ? g("Greater", {y, g.scalar(DType::kI32, 0)}) : y;
}

Name arg_reduce(GraphWriter& g, Op op) {
  return g(op.string_attr("kind") == "min" ? "ArgMin" : "ArgMax", {number_of(g, op.operand(0))},
           {{"axis", op.int_attr("axis")}, {"keepdims", op.int_attr("keep_dims")}});
}

Name scan(GraphWriter& g, Op op) {
  if (op.string_attr("kind") != "sum") unsupported("a running product cannot be written as ONNX");
  return g("CumSum", {g.name_of(op.operand(0)), g.scalar(DType::kI64, op.float_attr("axis"))},
           {{"exclusive", op.int_attr("exclusive")}, {"reverse", op.int_attr("reverse")}});
}

Name top_k(GraphWriter& g, Op op) {
  const Name k = g("Reshape", {g.cast(g.name_of(op.operand(1)), DType::kI64), g.ints({1})});
  define_results(
      g, op,
      g.add_node("TopK", {g.name_of(op.operand(0)), k},
                 {{"axis", op.int_attr("axis")}, {"largest", op.int_attr("largest")}}, 2));
  return {};
}

constexpr NamedExporter kExporters[] = {
    {"add", [](GraphWriter& g, Op op) { return by_dtype(g, op, "Or", "Add"); }},
    {"mul", [](GraphWriter& g, Op op) { return by_dtype(g, op, "And", "Mul"); }},
    {"min", [](GraphWriter& g, Op op) { return by_dtype(g, op, "And", "Min"); }},
    {"max", [](GraphWriter& g, Op op) { return by_dtype(g, op, "Or", "Max"); }},
    {"and", [](GraphWriter& g, Op op) { return by_dtype(g, op, "And", "BitwiseAnd"); }},
    {"or", [](GraphWriter& g, Op op) { return by_dtype(g, op, "Or", "BitwiseOr"); }},
    {"xor", [](GraphWriter& g, Op op) { return by_dtype(g, op, "Xor", "BitwiseXor"); }},
    {"not", [](GraphWriter& g, Op op) { return by_dtype(g, op, "Not", "BitwiseNot"); }},
    {"cast",
     [](GraphWriter& g, Op op) { return g.cast(g.name_of(op.operand(0)), op.result().dtype()); }},
    {"hard_sigmoid",
     [](GraphWriter& g, Op op) {
       return g("HardSigmoid", g.names_of(op.operands()),
                {{"alpha", op.float_attr("slope")}, {"beta", op.float_attr("offset")}});
     }},
    {"gelu",
     [](GraphWriter& g, Op op) {
       return g("Gelu", g.names_of(op.operands()),
                {{"approximate", op.bool_attr("approximate") ? "tanh" : "none"}});
     }},
    {"less", compare},
    {"less_equal", compare},
    {"select", select},
    {"mod", modulo},
    {"floor_div", floor_divide},
    {"trunc", truncate},
    {"expm1", exp_minus_one},
    {"log1p", log_one_plus},
    {"silu", silu},
    {"clamp", clamp},
    {"prelu", parametric_relu},
    {"reduce", reduce},
    {"arg_reduce", arg_reduce},
    {"scan", scan},
    {"top_k", top_k}};

}  // namespace

std::span<const NamedExporter> arithmetic_exporters() { return kExporters; }

}  // namespace oarlock::onnx_model
