// A third party's dialect and passes, some of them wrong on purpose.
#include "oarlock/sdk/plugin.hpp"

using namespace oarlock;
using namespace oarlock::sdk;

namespace {

void like_operand(ShapeQuery& query) {
  query.set_result(query.operand(0).dtype(), query.operand(0).dims());
}

// Written for version 1 of its operator, which had no `by`.
struct AddOne : Kernel {
  void run(const Call& call) const override {
    call.parallel_for(call.result().count(), [&](size_t i, size_t /*thread*/) {
      const float x = call.operand(0).data<float>()[i];
      require(x >= 0, "element ", i, " is negative");
      call.result().data<float>()[i] = x + 1;
    });
  }
};

void add_pattern_pass(Registrar& registrar, const char* name, Builder::Pattern pattern) {
  registrar.add_pass({.name = name, .run = [pattern](Builder& b) { b.apply_patterns(pattern); }});
}

}  // namespace

OARLOCK_PLUGIN("research", "1.0", registrar) {
  registrar.require("dialect:tensor");
  registrar.add_dialect({.name = "research", .flags = OAR_DIALECT_SOURCE});
  registrar.add_op({.name = "research.square",
                    .signature = "x -> square, spare",
                    .lower = [](Builder& b, Op op) -> Values {
                      return {b("tensor.mul", {op.operand(0), op.operand(0)})};
                    }});
  registrar.add_op(
      {.name = "research.fourth", .signature = "x", .lower = [](Builder& b, Op op) -> Values {
         return {b("research.square", {b("research.square", {op.operand(0)})})};
       }});
  registrar.add_op(
      {.name = "research.circular", .signature = "x", .lower = [](Builder& b, Op op) -> Values {
         return {b("research.circular", {op.operand(0)})};
       }});
  registrar.add_op(
      {.name = "research.without_kernel", .signature = "x", .shape_rule = like_operand});

  registrar.add_dialect({.name = "versioned", .version = 2});
  registrar.add_op(
      {.name = "versioned.increase",
       .signature = "x; by@2: float = 1",
       .shape_rule = like_operand,
       .lower = [](Builder& b, Op op) -> Values {
         return {b("tensor.add", {op.operand(0), b.scalar(DType::kF32, op.float_attr("by"))})};
       }});
  registrar.add_kernel("reference", "versioned.increase",
                       [](KernelSetup&) { return std::make_unique<AddOne>(); });

  add_pattern_pass(registrar, "add-to-sub", [](Builder& b, Op op) {
    if (op.is("tensor.add")) b.replace(op, b("tensor.sub", op.operands()));
  });
  add_pattern_pass(registrar, "endless", [](Builder& b, Op op) {
    if (op.is("tensor.add")) b.replace(op, b("tensor.add", op.operands()));
  });
  add_pattern_pass(registrar, "use-before-definition", [](Builder& b, Op op) {
    if (!op.is("tensor.add") || !op.next()) return;
    b.insert_at_end(op.block());
    b.move_here(op);
  });
}
