// A dialect with one operator. It lowers to `tensor` operators, so it runs on every backend.
#include "oarlock/sdk/plugin.hpp"

using namespace oarlock;
using namespace oarlock::sdk;

namespace {

// Also the verifier. Dimensions may be kUnknownDim until a run.
void shape_rule(ShapeQuery& query) {
  const Tensor x = query.operand(0);
  require(is_float(x.dtype()), "x must hold floats, not ", x.dtype());
  query.set_result(x.dtype(), x.dims());
}

Values lower(Builder& b, Op op) {
  const Value x = op.operand(0);
  const Value limit = b.scalar(x.dtype(), op.float_attr("limit"));
  return {b("tensor.mul", {limit, b("tensor.tanh", {b("tensor.div", {x, limit})})})};
}

}  // namespace

OARLOCK_PLUGIN("@NAME@", "0.1.0", registrar) {
  registrar.require("dialect:tensor");
  registrar.add_dialect({.name = "@NAME@", .doc = "The @NAME@ operators."});
  registrar.add_op({.name = "@NAME@.soft_clip",
                    .signature = "x; limit: float = 1.0",
                    .doc = "limit * tanh(x / limit).",
                    .traits = kPure | kElementwise,
                    .shape_rule = shape_rule,
                    .lower = lower,
                    // `oarlock conform` runs these, in other dtypes and shapes too.
                    .samples = "f32[2,19]\n"
                               "f32[5] in (-90, 90) {limit = 30.0}"});
}
