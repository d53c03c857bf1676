// Drops the rows of a filter that only ever meet padding, as in text recognisers, whose images end
// up one row high.
#include "conv_ops/registration.hpp"
#include "conv_ops/steps.hpp"

namespace oarlock::cpu::conv {
namespace {

sdk::Variable rows_of(sdk::Tensor filter, Span rows) {
  const int64_t row_size = filter.dim(2) * filter.dim(3);
  sdk::Variable cropped = sdk::Variable::allocate(
      DType::kF32, {filter.dim(0), rows.size(), filter.dim(2), filter.dim(3)});
  for (int64_t output = 0; output < filter.dim(0); ++output) {
    std::copy_n(filter.data<float>() + (output * filter.dim(1) + rows.begin) * row_size,
                rows.size() * row_size,
                cropped.tensor().data<float>() + output * rows.size() * row_size);
  }
  return cropped;
}

void crop_filter(sdk::Builder& builder, sdk::Op op) {
  if (!op.is("tensor.conv") || op.operand(0).dtype() != DType::kF32 || op.operand(0).rank() != 4 ||
      !op.operand(1).is_constant() || op.bool_attr("same") || op.operand(0).dim(1) < 1 ||
      sdk::element_count(op.operand(1).dims()) == 0) {
    return;
  }
  const int64_t height = op.operand(0).dim(1);
  const int64_t kernel = op.operand(1).dim(1);
  const int64_t dilation = op.ints_attr("dilations")[0];
  const int64_t last_top = (op.result().dim(1) - 1) * op.ints_attr("strides")[0];
  sdk::Dims pads = op.ints_attr("pads");
  const Span rows =
      Span{divide_up(pads[0] - last_top, dilation), divide_up(pads[0] + height, dilation)}.within(
          {0, kernel});
  pads[0] -= rows.begin * dilation;
  pads[2] -= (kernel - rows.end) * dilation;
  if (rows.empty() || rows.size() == kernel || pads[0] < 0 || pads[2] < 0) return;

  builder.insert_before(op);
  builder.set_location(op.location());
  sdk::Attrs attrs = sdk::attrs_of(op);
  attrs.push_back({"pads", pads});
  const sdk::Value filter = builder.constant(rows_of(op.operand(1).constant().tensor(), rows));
  builder.replace(op, builder("tensor.conv", {op.operand(0), filter, op.operand(2)}, attrs));
}

}  // namespace

void add_filter_cropping(sdk::Registrar& registrar) {
  registrar.add_pass({.name = "cpu-crop-filters",
                      .doc = "Drops the rows of a filter that only ever meet padding.",
                      .stage = OAR_STAGE_BACKEND,
                      .order = kFilterCroppingOrder,
                      .backend = "cpu",
                      .run = [](sdk::Builder& builder) { builder.apply_patterns(crop_filter); }});
}

}  // namespace oarlock::cpu::conv
