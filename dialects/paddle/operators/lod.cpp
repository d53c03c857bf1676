// How LoD enters a program and how its markers leave it. See lowering/lod.hpp.

#include "lowering/lod.hpp"

#include <algorithm>

#include "oarlock/paddle/types.hpp"
#include "oarlock/sdk/plugin.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

constexpr std::string_view kSuffix = ".lod";

void run_checked_lod(Op op, const Call& call) {
  const Ints offsets(call.operand(0).data<int64_t>(), call.operand(0).count());
  const int64_t rows = call.operand(1).dim(0);
  require(!offsets.empty() && offsets.front() == 0 && offsets.back() == rows &&
              std::is_sorted(offsets.begin(), offsets.end()),
          "the offsets in '", op.string_attr("name"), "' must rise from 0 to the number of rows, ",
          rows);
  std::copy(offsets.begin(), offsets.end(), call.result().data<int64_t>());
}

void checked_lod_rule(ShapeQuery& q) {
  const Tensor offsets = q.operand(0);
  require(offsets.dtype() == DType::kI64 && offsets.rank() == 1, "expected i64[?], got ", offsets);
  require(offsets.dim(0) != 0, "'", q.op().string_attr("name"), "' is empty");
  require(q.operand(1).rank() > 0, "a 0-d tensor has no rows");
  q.set_result(DType::kI64, offsets.dims());
}

void add_offset_inputs(Builder& b) {
  const Scope scope(b, kExpressionRules);
  for (const Op op : b.program().body().ops()) {
    if (!op.is("builtin.input") || sdk::paddle::lod_levels_of(op.result().type()) == 0 ||
        op.result().rank() == 0)
      continue;
    const Value x = op.result();
    b.insert_after(op);
    const Attrs name{{"name", cat(op.string_attr("name"), kSuffix)}};
    const Op input =
        b.create_typed("builtin.input", {}, name, {b.tensor_type(DType::kI64, {kUnknownDim})});
    const Value offsets = b("paddle.checked_lod", {input.result(), x}, name);
    const Value marked = with_lod(x, offsets);
    b.replace_uses(x, marked);
    b.set_operand(offsets.producer(), 1, x);
    b.set_operand(marked.producer(), 0, x);
  }
}

// Older programs tell the images of a batch apart by the LoD of the detections.
void mark_detections(Builder& b) {
  const Scope scope(b, kExpressionRules);
  for (const Op op : b.program().body().ops()) {
    if (!op.is("paddle.multiclass_nms3") && !op.is("paddle.matrix_nms")) continue;
    b.insert_after(op);
    b.replace_uses(op.result(0), with_lod(op.result(0), offsets_from_lengths(op.result(2))));
  }
}

void add_offset_outputs(Builder& b) {
  const Block body = b.program().body();
  b.insert_at_end(body);
  for (const Op op : body.ops()) {
    Value offsets = op.is("builtin.output") ? find_offsets(op.operand(0)) : Value();
    // Offsets that only pass through may be empty, which stands for no LoD.
    if (const Op check = offsets.producer("paddle.checked_lod")) offsets = check.operand(0);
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
                "followed, from the model's inputs and outside loops");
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
  ops.add_host("checked_lod", "offsets, #x; name: string",
               "Not Paddle's: offsets that are known to divide the rows of `x`.", checked_lod_rule,
               run_checked_lod);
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
  ops.registrar().add_pass({.name = "paddle-lod-detections",
                            .doc = "Gives the rows that suppression keeps a LoD by image.",
                            .stage = OAR_STAGE_SOURCE,
                            .flags = OAR_PASS_REQUIRED,
                            .run = mark_detections});
  ops.registrar().add_pass({.name = "paddle-lod-markers",
                            .doc = "Removes what lowering left of LoD, and offsets nothing reads.",
                            .stage = OAR_STAGE_TENSOR,
                            .order = -1000,
                            .flags = OAR_PASS_REQUIRED,
                            .run = remove_markers});
}

}  // namespace oarlock::paddle
