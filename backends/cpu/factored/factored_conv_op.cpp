// The record of cpu.factored_conv, and what its kernel takes.
#include "factored/factored_conv.hpp"
#include "general/pixel_repeat.hpp"

namespace oarlock::cpu {
namespace {

using sdk::kUnknownDim;

// One dimension of the result, which the terms enlarge or broadcast to.
class JointSize {
 public:
  void add(int64_t size, int64_t repeat) {
    if (size == kUnknownDim) {
      unknown_ = true;
    } else if (size == 1) {
      broadcast_ = std::max(broadcast_, repeat);
    } else {
      const int64_t enlarged = sdk::element_count(sdk::Dims{size, repeat});
      sdk::require(fixed_ == kUnknownDim || fixed_ == enlarged, "terms of sizes ", fixed_, " and ",
                   enlarged, " cannot be added");
      fixed_ = enlarged;
    }
  }

  int64_t size() const { return fixed_ != kUnknownDim || unknown_ ? fixed_ : broadcast_; }

 private:
  int64_t fixed_ = kUnknownDim;
  int64_t broadcast_ = 1;
  bool unknown_ = false;
};

bool may_be(int64_t dim, int64_t wanted) {
  return dim == wanted || dim == kUnknownDim || wanted == kUnknownDim;
}

void infer(sdk::ShapeQuery& query) {
  const Ints kernel = query.op().ints_attr("kernel"), repeats = query.op().ints_attr("repeats");
  const int64_t channels = query.op().int_attr("channels");
  const size_t terms = query.operand_count() / kTermOperands;
  sdk::require(
      terms > 0 && query.operand_count() == terms * kTermOperands && repeats.size() == 2 * terms,
      "each term needs an image, weights, a bias and two repeats");
  sdk::require(kernel.size() == 2 && channels > 0, "needs a 2-D kernel and some channels");
  for (const int64_t taps : kernel) {
    sdk::require(taps % 2 == 1 && taps <= kMaxFactoredTaps, "cannot take the kernel ", kernel);
  }
  for (const int64_t repeat : repeats) {
    sdk::require(repeat > 0 && repeat <= kMaxRepeat && (repeat & (repeat - 1)) == 0,
                 "cannot take the repeats ", repeats);
  }
  const int64_t columns = sdk::element_count(sdk::Dims{kernel[0], kernel[1], channels});

  JointSize batch, height, width;
  for (size_t term = 0; term < terms; ++term) {
    const sdk::Tensor image = query.operand(term * kTermOperands);
    for (const TermOperand role : {kTermImage, kTermWeights, kTermBias}) {
      const sdk::Tensor operand = query.operand(term * kTermOperands + role);
      sdk::require(operand && operand.dtype() == DType::kF32 && operand.rank() == 4,
                   "operands must be f32 and of rank 4");
      batch.add(operand.dim(0), 1);
      sdk::require(
          role == kTermImage || (may_be(operand.dim(1), 1) && may_be(operand.dim(3), columns) &&
                                 may_be(operand.dim(2), role == kTermBias ? 1 : image.dim(3))),
          operand, " does not take ", image, " to ", columns, " columns");
    }
    height.add(image.dim(1), repeats[2 * term]);
    width.add(image.dim(2), repeats[2 * term + 1]);
  }
  query.set_result(DType::kF32, {batch.size(), height.size(), width.size(), channels});
}

// A filter that gives each tap its own run of the input's channels.
sdk::Variable tap_selector(Ints kernel, int64_t channels) {
  const int64_t taps = kernel[0] * kernel[1], columns = taps * channels;
  sdk::Variable filter =
      sdk::Variable::allocate(DType::kF32, {channels, kernel[0], kernel[1], columns});
  float* data = filter.tensor().data<float>();
  std::fill_n(data, filter.tensor().count(), 0.0f);
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      data[(channel * taps + tap) * columns + tap * channels + channel] = 1;
    }
  }
  return filter;
}

sdk::Values lower(sdk::Builder& b, sdk::Op op) {
  const Ints kernel = op.ints_attr("kernel"), repeats = op.ints_attr("repeats");
  sdk::Value sum;
  for (size_t term = 0; term < repeats.size() / 2; ++term) {
    const auto operand = [&](TermOperand role) { return op.operand(term * kTermOperands + role); };
    const std::vector<double> scales(repeats.begin() + 2 * term, repeats.begin() + 2 * term + 2);
    sdk::Value products = b("tensor.matmul", {operand(kTermImage), operand(kTermWeights)});
    products = b("tensor.resize", {b("tensor.add", {products, operand(kTermBias)})},
                 {{"kind", "nearest"}, {"coordinates", "asymmetric"}, {"scales", scales}});
    sum = sum ? b("tensor.add", {sum, products}) : products;
  }
  sum = b("tensor.conv", {sum, b.constant(tap_selector(kernel, op.int_attr("channels")))},
          {{"strides", {1, 1}},
           {"dilations", {1, 1}},
           {"pads", {kernel[0] / 2, kernel[1] / 2, kernel[0] / 2, kernel[1] / 2}}});
  return {b("tensor.clamp", {sum}, {{"min", op.attr("min")}, {"max", op.attr("max")}})};
}

std::unique_ptr<sdk::Kernel> create(sdk::KernelSetup& setup) {
  const sdk::Op op = setup.op();
  for (size_t i = 0; i < op.operands().size(); i += kTermOperands) {
    setup.operand_takes(i, sdk::kPitched);
  }
  setup.result_takes(0, sdk::kPitched);
  const Ints repeats = op.ints_attr("repeats");
  return make_kernel(FactoredConv{op.ints_attr("kernel"),
                                  op.int_attr("channels"),
                                  {repeats.begin(), repeats.end()},
                                  op.float_attr("min"),
                                  op.float_attr("max")});
}

}  // namespace

void add_factored_conv_op(sdk::Registrar& registrar) {
  registrar.add_op({
      .name = kFactoredConv,
      .signature =
          "terms*; kernel: ints, channels: int, repeats: ints, min: float = -inf, max: float = inf",
      .doc = "A clamped, centred convolution of a sum of enlarged images. Each term is an image, "
             "weights of "
             "[N or 1, 1, C_in, taps * channels] and a bias of [N or 1, 1, 1, taps * channels], "
             "and has a repeat for rows and one for columns. An axis of size 1 broadcasts.",
      .shape_rule = infer,
      .lower = lower,
      .samples =
          "f32[2,4,6,3], f32[2,1,3,45], f32[1,1,1,45], f32[2,2,3,7], f32[1,1,7,45], f32[2,1,1,45] "
          "{kernel = [3, 3], channels = 5, repeats = [1, 1, 2, 2]}\n"
          "f32[1,3,2,4], f32[1,1,4,95], f32[1,1,1,95], f32[1,1,1,2], f32[1,1,2,95], f32[1,1,1,95] "
          "{kernel = [5, 1], channels = 19, repeats = [2, 4, 1, 1], min = -3.0}",
  });
  registrar.add_kernel("cpu", kFactoredConv, create);
}

}  // namespace oarlock::cpu
