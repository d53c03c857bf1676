// Branches and loops as C++'s own.
#include "tensor_emitters.hpp"

namespace oarlock::codegen {
namespace {

void copy(sdk::EmitQuery& query, const oar_planned_tensor& from, const oar_planned_tensor& to) {
  const sdk::Tensor source(&from.tensor), target(&to.tensor);
  sdk::require(sdk::equal(source.dims(), target.dims()), source, " is passed on as ", target);
  const std::string from_name = query.name(from), to_name = query.name(to);
  if (from_name != to_name) query.statement("copy(", from_name, ", ", to_name, ");");
}

std::string condition(sdk::EmitQuery& query, const oar_planned_tensor& tensor) {
  sdk::require(sdk::Tensor(&tensor.tensor).count() == 1,
               "the condition must have one element, but is ", sdk::Tensor(&tensor.tensor));
  return cat("holds(", query.name(tensor), ")");
}

// Whether the value that is yielded for one argument lies in another.
bool lies_in_other_argument(const oar_planned_block& body, size_t index) {
  const oar_planned_tensor& yielded = body.results[1 + index];
  for (size_t i = 0; i < body.argument_count && yielded.home == OAR_HOME_ARENA; ++i) {
    const oar_planned_tensor& argument = body.arguments[i];
    if (i != index && yielded.offset - argument.offset < sdk::Tensor(&argument.tensor).bytes())
      return true;
  }
  return false;
}

}  // namespace

void emit_if(sdk::EmitQuery& query) {
  for (size_t branch = 0; branch < 2; ++branch) {
    query.statement(branch == 0 ? cat("if (", condition(query, query.operands()[0]), ") {")
                                : "} else {");
    query.emit_region(branch);
    for (size_t i = 0; i < query.results().size(); ++i) {
      copy(query, query.step().regions[branch]->results[i], query.results()[i]);
    }
  }
  query.statement("}");
}

void emit_while(sdk::EmitQuery& query) {
  const oar_planned_block& body = *query.step().regions[0];
  const std::span results = query.results();
  for (size_t i = 0; i < results.size(); ++i)
    copy(query, query.operands()[1 + i], body.arguments[i]);
  query.statement("for (bool again = ", condition(query, query.operands()[0]), "; again;) {");
  query.emit_region(0);
  query.statement("again = ", condition(query, body.results[0]), ";");
  // Values that change places wait in the results, which are free until the loop ends.
  for (size_t i = 0; i < results.size(); ++i) {
    if (lies_in_other_argument(body, i)) copy(query, body.results[1 + i], results[i]);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    copy(query, lies_in_other_argument(body, i) ? results[i] : body.results[1 + i],
         body.arguments[i]);
  }
  query.statement("}");
  for (size_t i = 0; i < results.size(); ++i) copy(query, body.arguments[i], results[i]);
}

bool emit_builtin_op(sdk::EmitQuery& query) {
  if (!query.op().is("builtin.fail")) return false;
  query.statement("sdk::fail(", sdk::cpp_literal(query.op().string_attr("message")), ");");
  return true;
}

}  // namespace oarlock::codegen
