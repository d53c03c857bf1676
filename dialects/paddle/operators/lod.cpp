// How LoD enters a program and how its markers leave it. See lowering/lod.hpp.

#include "lowering/lod.hpp"

#include "oarlock/paddle/types.hpp"
#include "oarlock/sdk/plugin.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

constexpr std::string_view kSuffix = ".lod";

void add_offset_inputs(Builder& b) {
  const BuilderScope scope(b);
  for (const Op op : b.program().body().ops()) {
    if (!op.is("builtin.input") || sdk::paddle::lod_levels_of(op.result().type()) == 0) continue;
    const Value x = op.result();
    b.insert_after(op);
    const Value offsets =
        b.create_typed("builtin.input", {}, {{"name", cat(op.string_attr("name"), kSuffix)}},
                       {b.tensor_type(DType::kI64, {kUnknownDim})})
            .result();
    const Value marked = with_lod(x, offsets);
    b.replace_uses(x, marked);
    b.set_operand(marked.producer(), 0, x);
  }
}

void add_offset_outputs(Builder& b) {
  const Block body = b.program().body();
  b.insert_at_end(body);
  for (const Op op : body.ops()) {
    const Value offsets = op.is("builtin.output") ? find_offsets(op.operand(0)) : Value();
    if (offsets)
      b.create("builtin.output", {offsets}, {{"name", cat(op.string_attr("name"), kSuffix)}});
  }
}

void remove_markers(Builder& b) {
  bool marked = false;
  for (const Op op : b.program().body().ops()) {
    marked =
        marked || op.is("paddle.with_lod") || op.is("paddle.missing_lod") || op.region_count() > 0;
  }
  if (!marked) return;
  if (b.options()["paddle.lod_outputs"].as_bool()) add_offset_outputs(b);
  b.apply_patterns([](Builder& rewriter, Op op) {
    if (op.is("paddle.with_lod")) rewriter.replace(op, op.operand(0));
  });
  b.apply_patterns([](Builder&, Op op) {
    if (!op.is("paddle.missing_lod") || op.result().use_count() == 0) return;
    unsupported(op.location(), " needs a LoD, and its operand has none. One level of LoD is ",
                "followed, from the model's inputs and outside loops and branches");
  });
  // Many old models declare a LoD that nothing reads.
  for (const Op op : b.program().body().ops()) {
    if (op.is("builtin.input") && op.string_attr("name").ends_with(kSuffix) &&
        op.result().use_count() == 0) {
      b.erase(op);
    }
  }
}

}  // namespace

void add_lod(Operators& ops) {
  ops.add_typed("with_lod", "x, offsets", "Not Paddle's: `x`, marked with its LoD during lowering.",
                [](ShapeQuery& q) { q.set_result(q.operand(0).dtype(), q.operand(0).dims()); });
  ops.add_typed("missing_lod", "", "Not Paddle's: the LoD of a tensor that has none.",
                [](ShapeQuery& q) { q.set_result(DType::kI64, {kUnknownDim}); });
  ops.registrar().add_option(
      {.name = "paddle.lod_outputs",
       .doc = "Adds an output NAME.lod for the offsets of each output that has a LoD.",
       .kind = OAR_ATTR_BOOL,
       .default_value = "false"});
  ops.registrar().add_pass({.name = "paddle-lod-inputs",
                            .doc = "Gives each input with a LoD an input NAME.lod for its offsets.",
                            .stage = OAR_STAGE_SOURCE,
                            .flags = OAR_PASS_REQUIRED,
                            .run = add_offset_inputs});
  ops.registrar().add_pass({.name = "paddle-lod-markers",
                            .doc = "Removes what lowering left of LoD, and offsets nothing reads.",
                            .stage = OAR_STAGE_TENSOR,
                            .order = -1000,
                            .flags = OAR_PASS_REQUIRED,
                            .run = remove_markers});
}

}  // namespace oarlock::paddle
