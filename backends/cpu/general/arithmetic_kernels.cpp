// What the kernels that compute in f32 take.
#include "drivers/attention.hpp"
#include "drivers/grid_sample.hpp"
#include "drivers/group_norm.hpp"
#include "drivers/matmul.hpp"
#include "drivers/reductions.hpp"
#include "drivers/resize.hpp"
#include "drivers/rnn.hpp"
#include "drivers/softmax.hpp"
#include "general/pool_attrs.hpp"
#include "general/registration.hpp"

namespace oarlock::cpu {
namespace {

using Created = std::unique_ptr<sdk::Kernel>;

void take_pitched_images(sdk::KernelSetup& setup) {
  setup.operand_takes(0, sdk::kPitched);
  setup.result_takes(0, sdk::kPitched);
}

Created create_reduce(sdk::KernelSetup& setup, sdk::Op op) {
  const Reduce reduce{op.string_attr("kind"), op.ints_attr("axes")};
  if (reduce.takes_pitched(op.operand(0).rank())) setup.operand_takes(0, sdk::kPitched);
  return make_kernel(reduce);
}

Created create_arg_reduce(sdk::KernelSetup& /*setup*/, sdk::Op op) {
  return make_kernel(ArgReduce{op.string_attr("kind"), op.int_attr("axis")});
}

Created create_softmax(sdk::KernelSetup& setup, sdk::Op op) {
  setup.operand_takes(0, sdk::kOverwritable);
  return make_kernel(Softmax{op.int_attr("axis"), op.bool_attr("log")});
}

Created create_group_norm(sdk::KernelSetup& setup, sdk::Op op) {
  setup.operand_takes(0, sdk::kOverwritable);
  return make_kernel(GroupNorm{op.int_attr("groups"), op.float_attr("epsilon")});
}

Created create_pool(sdk::KernelSetup& setup, sdk::Op op) {
  take_pitched_images(setup);
  return make_kernel(read_pool(op));
}

Created create_adaptive_pool(sdk::KernelSetup& setup, sdk::Op op) {
  take_pitched_images(setup);
  return make_kernel(AdaptivePool{op.string_attr("kind")});
}

Created create_resize(sdk::KernelSetup& setup, sdk::Op op) {
  const std::string_view kind = op.string_attr("kind");
  const Floats scales = op.floats_attr("scales");
  if (kind == "nearest") setup.operand_takes(0, sdk::kPitched);
  setup.result_takes(0, sdk::kPitched);
  return make_kernel(Resize{kind,
                            op.string_attr("coordinates"),
                            {scales.begin(), scales.end()},
                            op.string_attr("rounding")});
}

Created create_grid_sample(sdk::KernelSetup& setup, sdk::Op op) {
  take_pitched_images(setup);
  return make_kernel(
      GridSample{op.string_attr("kind"), op.string_attr("padding"), op.bool_attr("align_corners")});
}

Created create_matmul(sdk::KernelSetup& setup, sdk::Op op) {
  setup.operand_takes(0, sdk::kStrided);
  setup.operand_takes(1, sdk::kStrided);
  return make_kernel(Matmul{op.bool_attr("transpose_a"), op.bool_attr("transpose_b")});
}

Created create_attention(sdk::KernelSetup& setup, sdk::Op op) {
  for (size_t i = 0; i < op.operands().size(); ++i) setup.operand_takes(i, sdk::kStrided);
  setup.result_takes(0, sdk::kStrided);
  return make_kernel(Attention{op.float_attr("scale")});
}

Created create_rnn(sdk::KernelSetup& setup, sdk::Op op) {
  take_pitched_images(setup);
  Rnn rnn{op.string_attr("cell"), op.bool_attr("reverse")};
  for (size_t i = 0; i < std::size(rnn.weights); ++i) {
    const sdk::Tensor weights = op.operand(1 + i).constant().tensor();
    if (!weights) continue;
    rnn.weights[i] = {weights.data<float>(), weights.dim(0), weights.dim(1)};
    setup.operand_takes(1 + i, sdk::kPacked);
  }
  return make_kernel(rnn, *static_cast<conv::WeightPool*>(setup.backend_state()));
}

}  // namespace

void add_arithmetic_kernels(sdk::Registrar& registrar) {
  const auto add = [&](const char* name, Created (*create)(sdk::KernelSetup&, sdk::Op)) {
    registrar.add_kernel("cpu", name, [create](sdk::KernelSetup& setup) {
      return setup.op().operand(0).dtype() == DType::kF32 ? create(setup, setup.op()) : nullptr;
    });
  };
  add("tensor.reduce", create_reduce);
  add("tensor.arg_reduce", create_arg_reduce);
  add("tensor.softmax", create_softmax);
  add("tensor.group_norm", create_group_norm);
  add("tensor.pool", create_pool);
  add("tensor.adaptive_pool", create_adaptive_pool);
  add("tensor.resize", create_resize);
  add("tensor.grid_sample", create_grid_sample);
  add("tensor.matmul", create_matmul);
  add("tensor.attention", create_attention);
  add("tensor.rnn", create_rnn);
}

}  // namespace oarlock::cpu
