// What the kernels that only move elements take, in any dtype.
#include "drivers/assembly.hpp"
#include "drivers/gather.hpp"
#include "drivers/pad.hpp"
#include "drivers/views.hpp"
#include "general/registration.hpp"

namespace oarlock::cpu {
namespace {

using Created = std::unique_ptr<sdk::Kernel>;

Created create_view(sdk::KernelSetup& setup) {
  const sdk::Op op = setup.op();
  setup.operand_takes(0, sdk::kStrided);
  setup.result_takes(0, sdk::kStrided);
  if (op.is("tensor.slice")) return make_kernel(Slice{op.ints_attr("axes")});
  if (op.is("tensor.broadcast")) return make_kernel(Broadcast{});
  // Attention writes its heads in any order for free. Other producers are better viewed.
  return make_kernel(
      Transpose{op.ints_attr("perm"), op.operand(0).producer().is("tensor.attention")});
}

Created create_reshape(sdk::KernelSetup& setup) {
  setup.operand_takes(0, sdk::kStrided);
  return make_kernel(Reshape{});
}

Created create_concat(sdk::KernelSetup& setup) {
  for (size_t i = 0; i < setup.op().operands().size(); ++i) setup.operand_takes(i, sdk::kStrided);
  setup.result_takes(0, sdk::kStrided);
  return make_kernel(Concat{setup.op().int_attr("axis")});
}

Created create_update_slice(sdk::KernelSetup& setup) {
  setup.operand_takes(0, sdk::kStrided | sdk::kOverwritable);
  setup.operand_takes(1, sdk::kStrided);
  return make_kernel(UpdateSlice{setup.op().ints_attr("axes")});
}

Created create_tile(sdk::KernelSetup& setup) {
  setup.operand_takes(0, sdk::kStrided);
  return make_kernel(Tile{});
}

Created create_pad(sdk::KernelSetup& setup) {
  return make_kernel(Pad{setup.op().string_attr("mode")});
}

Created create_gather(sdk::KernelSetup& setup) {
  return make_kernel(Gather{setup.op().int_attr("axis")});
}

}  // namespace

void add_movement_kernels(sdk::Registrar& registrar) {
  for (const char* name : {"tensor.reshape", "tensor.squeeze", "tensor.unsqueeze"}) {
    registrar.add_kernel("cpu", name, create_reshape);
  }
  for (const char* name : {"tensor.transpose", "tensor.slice", "tensor.broadcast"}) {
    registrar.add_kernel("cpu", name, create_view);
  }
  registrar.add_kernel("cpu", "tensor.concat", create_concat);
  registrar.add_kernel("cpu", "tensor.update_slice", create_update_slice);
  registrar.add_kernel("cpu", "tensor.tile", create_tile);
  registrar.add_kernel("cpu", "tensor.pad", create_pad);
  registrar.add_kernel("cpu", "tensor.gather", create_gather);
}

}  // namespace oarlock::cpu
