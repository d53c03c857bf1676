// A dialect with one operator, which holds two ways to compute a value and keeps the cheaper. It
// asks each operation's dialect for its cost, through an interface that oarlock knows nothing of.
#include <algorithm>

#include "cost_interface.h"
#include "oarlock/sdk/plugin.hpp"

using namespace oarlock;
using namespace oarlock::sdk;

namespace {

// The attribute #cost.overhead<N>: what starting any operation costs, in multiplications.
void verify_overhead(std::span<const Attr> parameters) {
  require(parameters.size() == 1 && parameters[0].as_float() >= 0,
          "expected one number that is not negative");
}

double cost_of(Block region, double overhead) {
  double total = 0;
  for (const Op op : region.ops()) {
    const std::string dialect(op.name().substr(0, op.name().find('.')));
    if (dialect == "builtin") continue;
    const auto* cost =
        find_interface<cost_interface>(dialect.c_str(), COST_INTERFACE, COST_INTERFACE_MAJOR);
    require(cost, "the dialect '", dialect, "' has no ", COST_INTERFACE);
    double products = 0;
    check(cost->products(op.abi(), &products));
    total += overhead + products;
  }
  return total;
}

void infer_cheapest(ShapeQuery& query) {
  const Op op = query.op();
  const Op first = op.region(0).last();
  const Op second = op.region(1).last();
  require(op.region(0).arguments().empty() && op.region(1).arguments().empty(),
          "its regions take no arguments");
  require(first.operands().size() == 1 && second.operands().size() == 1 &&
              first.operand(0).type() == second.operand(0).type(),
          "both regions must yield one value of the same type");
  const Attr overhead = op.attr("overhead");
  require(overhead.kind() == OAR_ATTR_DIALECT && overhead.name() == "cost.overhead",
          "its overhead must be a #cost.overhead");
  query.set_result_type(0, first.operand(0).type());
}

Values lower_cheapest(Builder& b, Op op) {
  const double overhead = op.attr("overhead").parameters()[0].as_float();
  const Block cheaper = std::ranges::min({op.region(0), op.region(1)}, {},
                                         [&](Block region) { return cost_of(region, overhead); });
  for (const Op inner : cheaper.ops()) {
    if (inner != cheaper.last()) b.move_here(inner);
  }
  return {cheaper.last().operand(0)};
}

// An interface may be attached to another plugin's dialect.
oar_error* products_of_tensor_op(const oar_op* abi, double* out) {
  return guard([&] {
    const Op op(abi);
    if (!op.is("tensor.matmul")) return;
    *out = static_cast<double>(op.operand(1).dim(-2)) * static_cast<double>(op.operand(1).dim(-1));
  });
}
constexpr cost_interface kTensorCosts{sizeof kTensorCosts, products_of_tensor_op};

}  // namespace

OARLOCK_PLUGIN("cost", "1.0", registrar) {
  // As a source dialect it chooses before a backend's passes put their own operators in.
  registrar.add_dialect({.name = "cost", .flags = OAR_DIALECT_SOURCE});
  registrar.add_attribute({.name = "cost.overhead", .verify = verify_overhead});
  registrar.add_op({.name = "cost.cheapest",
                    .signature = "; overhead: any = #cost.overhead<0> -> y {first, second}",
                    .doc = "What either region yields. Only the cheaper one runs.",
                    .shape_rule = infer_cheapest,
                    .lower = lower_cheapest});
  registrar.add_interface("tensor", COST_INTERFACE, COST_INTERFACE_MAJOR, &kTensorCosts);
}
