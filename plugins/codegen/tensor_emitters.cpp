#include "tensor_emitters.hpp"

#include <algorithm>

#include "text.hpp"

namespace oarlock::codegen {
namespace {

using sdk::cpp_literal;

struct Formula {
  char op[12];  // Arrays, unlike pointers, cost a process no relocation.
  char expression[28];
};

// The activations are left to their decompositions.
constexpr Formula kFormulas[] = {
    {"add", "kAdd(a, b)"},
    {"sub", "kSub(a, b)"},
    {"mul", "kMul(a, b)"},
    {"min", "kMin(a, b)"},
    {"max", "kMax(a, b)"},
    {"div", "divide(a, b)"},
    {"floor_div", "floor_divide(a, b)"},
    {"mod", "modulo(a, b)"},
    {"pow", "power(a, b)"},
    {"atan2", "std::atan2(a, b)"},
    {"equal", "a == b"},
    {"less", "a < b"},
    {"less_equal", "a <= b"},
    {"and", "a & b"},
    {"or", "a | b"},
    {"xor", "a ^ b"},
    {"not", "~a"},
    {"select", "a ? b : c"},
    {"cast", "a"},
    {"abs", "magnitude(a)"},
    {"neg", "kNeg(a)"},
    {"sign", "a > 0 ? 1 : a < 0 ? -1 : a"},
    {"round", "std::nearbyint(a)"},
};

constexpr std::string_view kLibraryFunctions =
    " floor ceil trunc sqrt exp expm1 log log1p sin cos tan asin acos atan tanh erf ";

// Empty unless the operator is elementwise.
std::string formula_of(sdk::Op op, std::string_view name) {
  if (name == "not" && op.result().dtype() == DType::kBool) return "!a";
  if (kLibraryFunctions.find(cat(' ', name, ' ')) != std::string_view::npos)
    return cat("std::", name, "(a)");
  for (const Formula& formula : kFormulas) {
    if (name == formula.op) return formula.expression;
  }
  return "";
}

std::string combiner(std::string_view kind) {
  if (kind == "none") return "[](auto, auto update) { return update; }";
  return kind == "min"                     ? "kMin"
         : kind == "max"                   ? "kMax"
         : kind == "mul" || kind == "prod" ? "kMul"
                                           : "kAdd";
}

double start_of(std::string_view kind, DType dtype) {
  if (kind == "max") return dtype == DType::kBool ? 0 : -HUGE_VAL;
  return kind == "min" ? HUGE_VAL : kind == "prod" ? 1 : 0;
}

// A function of standalone/loops.hpp, which takes the results, these arguments and then operands.
struct Loop {
  std::string function;
  std::string arguments;
  size_t operand_count;
};

// Has no function if there is no loop for the operator.
Loop loop_for(const sdk::EmitQuery& query) {
  const sdk::Op op = query.op();
  const std::string name(op.name().substr(op.name().find('.') + 1));
  const size_t all = query.operands().size();
  if (const std::string formula = formula_of(op, name); !formula.empty()) {
    const std::string_view parameters =
        std::string_view("auto a, auto b, auto c").substr(0, 8 * all - 2);
    return {"map", cat("[](", parameters, ") { return ", formula, "; }"), all};
  }
  const std::string axis = op.attr("axis") ? cat(op.int_attr("axis")) : "";
  const std::string_view kind = op.attr("kind") ? op.string_attr("kind") : "";
  if (name == "reduce") {
    return {name,
            cat(cpp_literal(op.ints_attr("axes")), ", ",
                cpp_literal(start_of(kind, op.result().dtype())), ", ", combiner(kind),
                ", /*mean=*/", kind == "mean"),
            1};
  }
  if (name == "arg_reduce") return {name, cat(axis, ", /*largest=*/", kind == "max"), 1};
  if (name == "top_k") return {name, cat(axis, ", /*largest=*/", op.bool_attr("largest")), 1};
  if (name == "scan") {
    return {name,
            cat(axis, ", /*sum=*/", kind == "sum", ", /*exclusive=*/", op.bool_attr("exclusive"),
                ", /*reverse=*/", op.bool_attr("reverse")),
            1};
  }
  if (name == "gather_elements" || name == "gather_nd") return {name, axis, all};
  if (name == "scatter_elements" || name == "scatter_nd") {
    return {name, cat(axis, axis.empty() ? "" : ", ", combiner(op.string_attr("reduce"))), all};
  }
  if (name == "range") return {name, "", all};
  if (name == "shape") return {"shape_of", "", all};
  return {};
}

bool fits_loops(const oar_planned_tensor& planned) {
  const sdk::Tensor tensor(&planned.tensor);
  return !tensor || (tensor.is_dense() && !names_of(tensor.dtype()).in_loops.empty());
}

std::string typed(sdk::EmitQuery& query, const oar_planned_tensor& tensor) {
  return cat("as<", names_of(from_abi(tensor.tensor.dtype)).in_loops, ">(", query.name(tensor),
             ")");
}

}  // namespace

bool emit_tensor_op(sdk::EmitQuery& query) {
  if (query.op().is("tensor.if") || query.op().is("tensor.while")) {
    query.op().is("tensor.if") ? emit_if(query) : emit_while(query);
    return true;
  }
  const Loop loop = loop_for(query);
  if (loop.function.empty() || !std::ranges::all_of(query.operands(), fits_loops) ||
      !std::ranges::all_of(query.results(), fits_loops)) {
    return false;
  }
  query.add_header("standalone/loops.hpp", embedded_file("standalone/loops.hpp"));
  query.add_file("oarlock/sdk/scalars.hpp", embedded_file("oarlock/sdk/scalars.hpp"));
  std::string arguments;
  for (const oar_planned_tensor& result : query.results()) arguments += typed(query, result) + ", ";
  if (!loop.arguments.empty()) arguments += loop.arguments + ", ";
  for (size_t i = 0; i < loop.operand_count; ++i) {
    arguments += cat(i > 0 ? ", " : "", typed(query, query.operands()[i]));
  }
  query.statement(loop.function, "(", arguments, ");");
  return true;
}

}  // namespace oarlock::codegen
