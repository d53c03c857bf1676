// Operators that build their result from parts or repeats of their operands.
#include <algorithm>

#include "device/movement.hpp"
#include "ops/copying.hpp"
#include "ops/registry.hpp"

namespace oarlock::gpu {
namespace {

class Concat final : public DeviceKernel {
 public:
  explicit Concat(sdk::KernelSetup& setup) : axis_(setup.op().int_attr("axis")) {
    for (size_t i = 0; i < setup.op().operands().size(); ++i) setup.operand_takes(i, sdk::kStrided);
    setup.result_takes(0, sdk::kStrided);
  }

  bool embed(sdk::AliasQuery& query) const override {
    const sdk::Tensor y = query.result();
    int64_t before = 0;
    for (size_t i = 0; i < query.embedded_operand(); ++i) before += query.operand(i).dim(axis_);
    return query.offer(y.strides(), before * y.stride(axis_));
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor y = call.result();
    Layout place = layout_of(y);
    for (size_t i = 0; const sdk::Tensor part = call.operand(i); ++i) {
      place.dims = part.dims();
      copy_elements(stream_of(call), part, layout_of(part), y, place);
      place.offset += part.dim(axis_) * y.stride(axis_);
    }
  }

 private:
  int64_t axis_;
};

class UpdateSlice final : public DeviceKernel {
 public:
  explicit UpdateSlice(sdk::KernelSetup& setup) : axes_(setup.op().ints_attr("axes")) {
    setup.operand_takes(0, sdk::kStrided | sdk::kOverwritable);
    setup.operand_takes(1, sdk::kStrided);
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor update = call.operand(1), y = call.result();
    copy_elements(stream_of(call), call.operand(0), y);
    const Layout part = sliced(y, axes_, call.operand(2).abi());
    copy_elements(stream_of(call), update, {part.dims, strides_of(update, y.rank())}, y, part);
  }

 private:
  Dims axes_;
};

bool is_all_zero_bits(sdk::Value value) {
  if (!value.is_constant()) return false;
  const sdk::Tensor tensor = value.constant().tensor();
  return std::ranges::all_of(std::span(tensor.data<uint8_t>(), tensor.bytes()),
                             [](uint8_t byte) { return byte == 0; });
}

// Tiling is padding at the ends that wraps.
class Pad final : public DeviceKernel {
 public:
  explicit Pad(sdk::KernelSetup& setup) : is_tile_(setup.op().is("tensor.tile")) {
    setup.operand_takes(0, sdk::kStrided);
    const std::string_view mode = is_tile_ ? "wrap" : setup.op().string_attr("mode");
    border_ = mode == "wrap"      ? Border::kWrap
              : mode == "edge"    ? Border::kEdge
              : mode == "reflect" ? Border::kReflect
                                  : Border::kConstant;
    const sdk::Value value = setup.op().operand(2);
    has_value_ = border_ == Border::kConstant && value && !is_all_zero_bits(value);
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), y = call.result();
    const Dims starts = is_tile_ ? Dims::filled(x.rank(), 0) : call.operand(1).ints();
    const Dims strides = strides_of(x);
    const Alignment alignment = alignment_of(x, y, starts);
    const int factor = alignment.factor();
    Extension extension{{x.data(), y.data(), alignment.unit_bytes()},
                        border_,
                        has_value_ ? call.operand(2).data() : nullptr,
                        static_cast<int>(y.count() / factor)};
    for (size_t axis = x.rank(); axis-- > 0;) {
      const int grouped = extension.rank == 0 ? factor : 1;
      extension.axes[extension.rank++] = {
          Divisor(y.dims()[axis] / grouped), static_cast<int>(x.dims()[axis] / grouped),
          static_cast<int>(strides[axis] * grouped / factor), starts[axis]};
    }
    launch_extension(stream_of(call), extension);
  }

 private:
  // Several elements move as one if the last axis stays as it is.
  Alignment alignment_of(sdk::Tensor x, sdk::Tensor y, Ints starts) const {
    Alignment alignment(size_of(y.dtype()));
    if (has_value_ || x.rank() == 0 || starts[x.rank() - 1] != 0 || x.dim(-1) != y.dim(-1) ||
        x.stride(-1) != 1) {
      return alignment.elements(1);
    }
    Dims strides = strides_of(x);
    strides.back() = x.dim(-1);
    for (const int64_t stride : strides) alignment.elements(stride);
    return alignment.address(x.data()).address(y.data());
  }

  bool is_tile_;
  Border border_;
  bool has_value_;
};

}  // namespace

void add_assembly(Registry& registry) {
  registry.add_kernel<Concat>("tensor.concat", any_dtype);
  registry.add_kernel<UpdateSlice>("tensor.update_slice", any_dtype);
  registry.add_kernel<Pad>("tensor.pad", any_dtype);
  registry.add_kernel<Pad>("tensor.tile", any_dtype);
}

}  // namespace oarlock::gpu
