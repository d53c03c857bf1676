// Functions and calls, and the inliner, which serves those of any dialect.
#include "oarlock/sdk/plugin.hpp"

#include "inliner.hpp"
#include "oarlock/inliner.h"

namespace oarlock::func {
namespace {

using namespace sdk;

oar_error* classify(void* /*data*/, const oar_op* abi, int32_t* role, const oar_attr** name) {
  const Op op(abi);
  if (!op.is("func.func") && !op.is("func.call")) return nullptr;
  *role = op.is("func.func") ? OAR_INLINE_FUNCTION : OAR_INLINE_CALL;
  *name = op.attr(op.is("func.func") ? "name" : "callee").abi();
  return nullptr;
}

constexpr oar_inliner kInliner{sizeof kInliner, nullptr, classify};

bool is_in_program(Builder& b, Op op) {
  while (op.block() && op.block().parent()) op = op.block().parent();
  return op.block() == b.program().body();
}

// The host lowers a call apart from its program to learn its types, which stand-ins tell it. A call
// is lowered in its program only if the inliner left it and no backend runs it.
Values stand_ins_for_results(Builder& b, Op call) {
  const std::string_view name = call.string_attr("callee");
  if (is_in_program(b, call)) {
    unsupported("the call of '", name, "' is not inlined: the pass inline has not run, or the ",
                "function holds an operation that its dialect pins");
  }
  for (Op op = b.program().body().first(); op; op = op.next()) {
    if (!op.is("func.func") || op.string_attr("name") != name || !op.region(0).last()) continue;
    const Block holder = b.new_region();
    Values stand_ins;
    for (const Value result : op.region(0).last().operands())
      stand_ins.push_back(b.add_argument(holder, result.type()));
    b.replace(call, stand_ins);
    return {};
  }
  fail("there is no function '", name, "' yet, so the call's result types must be given");
}

}  // namespace
}  // namespace oarlock::func

OARLOCK_PLUGIN("func", "1.0", registrar) {
  using namespace oarlock::func;
  registrar.add_dialect({.name = "func", .doc = "Functions and calls."});
  registrar.add_op(
      {.name = "func.func",
       .signature = "; name: string -> none {body}",
       .doc = "Defines a function. Its region takes the arguments and yields the results.",
       .traits = kIsolated});
  // Not pure: nothing says that the function is.
  registrar.add_op({.name = "func.call",
                    .signature = "arguments*; callee: string -> results*",
                    .doc = "Calls the function of that name, which may be defined later.",
                    .traits = 0,
                    .lower = stand_ins_for_results});
  registrar.add_interface("func", OAR_INLINER_INTERFACE, OAR_INLINER_MAJOR, &kInliner);
  registrar.add_option({.name = kLimitOption,
                        .doc = "How many operations inlining may make.",
                        .kind = OAR_ATTR_INT,
                        .default_value = "1000000"});
  registrar.add_pass({.name = "inline",
                      .doc = "Replaces each call by a copy of its function.",
                      .stage = OAR_STAGE_SOURCE,
                      .order = 100,
                      .flags = OAR_PASS_REQUIRED,
                      .run = inline_calls});
}
