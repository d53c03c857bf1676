// The largest in a window is the largest of its rows' largest: k + k taps in place of k * k.
#include "general/registration.hpp"

namespace oarlock::cpu {
namespace {

// Of the taps that splitting saves for each input pixel. Below it, the second pass costs more.
constexpr int64_t kWorthwhileTaps = 24;

void split_max_pool(sdk::Builder& builder, sdk::Op op) {
  if (!op.is("tensor.pool") || op.string_attr("kind") != "max" || op.result().rank() != 4) return;
  const Ints kernel = op.ints_attr("kernel");
  const Ints strides = op.ints_attr("strides");
  const bool same = op.bool_attr("same");
  const sdk::Dims pads = same ? sdk::Dims::filled(4, 0) : sdk::Dims(op.ints_attr("pads"));
  const int64_t saved = kernel[0] * kernel[1] - kernel[0] - kernel[1] * strides[0];
  if (saved / strides[0] / strides[1] < kWorthwhileTaps) return;

  builder.insert_before(op);
  builder.set_location(op.location());
  const auto pool = [&](sdk::Value x, int64_t down, int64_t across) {
    sdk::Attrs attrs = sdk::attrs_of(op);
    const auto along = [&](Ints both) {
      return sdk::Dims{down ? both[0] : 1, across ? both[1] : 1};
    };
    attrs.push_back({"kernel", along(kernel)});
    attrs.push_back({"strides", along(strides)});
    attrs.push_back({"pads", {pads[0] * down, pads[1] * across, pads[2] * down, pads[3] * across}});
    return builder("tensor.pool", {x}, attrs);
  };
  builder.replace(op, pool(pool(op.operand(0), 0, 1), 1, 0));
}

}  // namespace

void add_pool_splitting(sdk::Registrar& registrar) {
  registrar.add_pass(
      {.name = "cpu-split-pools",
       .doc = "Takes the maximum of a large window along one axis at a time.",
       .stage = OAR_STAGE_BACKEND,
       .backend = "cpu",
       .run = [](sdk::Builder& builder) { builder.apply_patterns(split_max_pool); }});
}

}  // namespace oarlock::cpu
