// Reductions, scans, softmax and the norms.
#include "device/lanes.hpp"

#include <algorithm>

#include "ops/loops.hpp"
#include "ops/registry.hpp"

namespace oarlock::gpu {
namespace {

int bits_for(int64_t count) { return std::bit_width<uint64_t>(greater<int64_t>(count, 1) - 1); }

// Neighbouring threads read neighbouring elements, be those in one lane or in several.
Team team_for(const Lanes& lanes) {
  constexpr int kElementsPerMember = 4;
  const int block_bits = bits_for(kTeamBlockThreads);
  const int wanted = bits_for(divide_up(lanes.along.count, kElementsPerMember));
  if (lanes.across.count == 1 ||
      std::abs(lanes.along.strides[0][0]) <= std::abs(lanes.across.strides[0][0])) {
    return {lesser(wanted, block_bits), 0};
  }
  const int side_by_side = bits_for(lesser(lanes.across.count, kMinWarpSize));
  const int bits = lesser(wanted, block_bits - side_by_side);
  return {bits, block_bits - bits};
}

// All strides have an entry for each of `dims`.
Lanes lanes_along(Ints axes, Ints dims, const Dims& x, const Dims& y, const Dims& parameters) {
  Dims across = dims, along = Dims::filled(dims.size(), 1);
  for (const int64_t axis : axes) std::swap(across[axis], along[axis]);
  Lanes lanes{.across = Loops(across, {x, y, parameters}).nest<3>(),
              .along = Loops(along, {x, y, parameters}).nest<3>()};
  lanes.team = team_for(lanes);
  return lanes;
}

Lanes with_tensors(Lanes lanes, Frame frame) {
  lanes.x = source_of(frame.operand(0));
  lanes.y = target_of(frame.result());
  return lanes;
}

// For a result of the operand's shape.
Lanes mapped_lanes(Frame frame, Ints axes, const Dims& parameters) {
  const sdk::Tensor x = frame.operand(0);
  return with_tensors(
      lanes_along(axes, x.dims(), x.strides(), frame.result().strides(), parameters), frame);
}

// For a dense result with `width` elements for each lane.
Lanes reduced_lanes(Ints axes, Ints dims, Ints strides, int64_t width = 1) {
  Dims kept = dims;
  for (const int64_t axis : axes) kept[axis] = 1;
  kept.push_back(width);
  Dims result_strides = sdk::dense_strides(kept);
  for (const int64_t axis : axes) result_strides[axis] = 0;
  return lanes_along(axes, dims, strides, result_strides, Dims::filled(dims.size(), 0));
}

Opcode opcode_of(std::string_view kind) {
  if (kind == "min") return Opcode::kMin;
  if (kind == "max") return Opcode::kMax;
  return kind == "prod" ? Opcode::kMul : Opcode::kAdd;
}

class Reduce final : public DeviceKernel {
 public:
  explicit Reduce(sdk::KernelSetup& setup)
      : axes_(setup.op().ints_attr("axes")),
        how_(opcode_of(setup.op().string_attr("kind"))),
        is_mean_(setup.op().string_attr("kind") == "mean"),
        multiprocessors_(multiprocessors_of(setup)) {
    setup.operand_takes(0, sdk::kStrided);
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), y = call.result();
    const Bounds bounds = bounds_of(x.dtype());
    const double initial = how_ == Opcode::kMin   ? bounds.highest
                           : how_ == Opcode::kMax ? bounds.lowest
                           : how_ == Opcode::kMul ? 1
                                                  : 0;
    Lanes lanes = with_tensors(reduced_lanes(axes_, x.dims(), x.strides()), call);
    const int divisor = is_mean_ ? lanes.along.count : 1;
    if (const int splits = splits_of(lanes); splits > 1) {
      Lanes first = with_tensors(reduced_lanes(axes_, x.dims(), x.strides(), splits), call);
      first.y = {call.scratch(), element_of(computed_in(x.dtype()))};
      launch_reduction(stream_of(call), {first, how_, initial, 1, splits});
      lanes = with_tensors(reduced_lanes(Dims{1}, Dims{y.count(), splits}, Dims{splits, 1}), call);
      lanes.x = {first.y.data, first.y.type};
    }
    launch_reduction(stream_of(call), {lanes, how_, initial, divisor});
  }

 private:
  void reserve(sdk::Preparation& preparation) const override {
    const sdk::Tensor x = preparation.operand(0);
    sdk::require(!is_mean_ || is_float(x.dtype()) || x.count() > 0,
                 "there is no mean of no integers");
    const Lanes lanes = reduced_lanes(axes_, x.dims(), x.strides());
    if (const size_t splits = splits_of(lanes); splits > 1) {
      preparation.set_scratch(splits * lanes.across.count * size_of(computed_in(x.dtype())));
    }
  }

  // A second launch pays if a few long lanes would leave most of the device idle.
  int splits_of(const Lanes& lanes) const {
    constexpr int kLongRun = 32, kShortestRun = 8;
    const int run = lanes.along.count >> lanes.team.bits;
    if (run <= kLongRun) return 1;
    return static_cast<int>(
        lesser<int64_t>(divide_up(2 * multiprocessors_, lanes.blocks()), run / kShortestRun));
  }

  Dims axes_;
  Opcode how_;
  bool is_mean_;
  int multiprocessors_;
};

class ArgReduce final : public DeviceKernel {
 public:
  explicit ArgReduce(sdk::KernelSetup& setup)
      : axes_{setup.op().int_attr("axis")},
        wants_greatest_(setup.op().string_attr("kind") == "max") {
    setup.operand_takes(0, sdk::kStrided);
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0);
    launch_search(stream_of(call), {with_tensors(reduced_lanes(axes_, x.dims(), x.strides()), call),
                                    wants_greatest_});
  }

 private:
  Dims axes_;
  bool wants_greatest_;
};

// The operators whose result has the operand's shape.
class LaneMap final : public DeviceKernel {
 public:
  using Launch = void (*)(const sdk::Call&, sdk::Op);

  LaneMap(sdk::KernelSetup& setup, Launch launch) : op_(setup.op()), launch_(launch) {
    setup.operand_takes(0, sdk::kStrided);
    setup.result_takes(0, sdk::kStrided);
  }

  void run(const sdk::Call& call) const override { launch_(call, op_); }

 private:
  sdk::Op op_;
  Launch launch_;
};

Lanes lanes_of_axis(const sdk::Call& call, sdk::Op op) {
  return mapped_lanes(call, Dims{op.int_attr("axis")}, Dims::filled(call.result().rank(), 0));
}

void scan(const sdk::Call& call, sdk::Op op) {
  launch_scan(stream_of(call), {lanes_of_axis(call, op), opcode_of(op.string_attr("kind")),
                                op.bool_attr("exclusive"), op.bool_attr("reverse")});
}

void softmax(const sdk::Call& call, sdk::Op op) {
  launch_softmax(stream_of(call), {lanes_of_axis(call, op), op.bool_attr("log")});
}

void normalise(const sdk::Call& call, sdk::Op op, const Lanes& lanes) {
  launch_normalisation(stream_of(call), {lanes, source_of(call.operand(1)),
                                         source_of(call.operand(2)), op.float_attr("epsilon")});
}

void layer_norm(const sdk::Call& call, sdk::Op op) {
  const Ints dims = call.result().dims();
  const int64_t first = op.int_attr("axis");
  Dims axes, parameters = sdk::dense_strides(dims);
  for (int64_t axis = first; axis < std::ssize(dims); ++axis) axes.push_back(axis);
  std::fill_n(parameters.begin(), first, 0);
  normalise(call, op, mapped_lanes(call, axes, parameters));
}

// Splits the channels into [groups, width], and keeps the images and the groups apart.
void group_norm(const sdk::Call& call, sdk::Op op) {
  const sdk::Tensor x = call.operand(0);
  const int64_t groups = op.int_attr("groups"), width = x.dim(-1) / groups;
  const size_t group_axis = x.rank() - 1;
  const auto split = [&](Dims strides) {
    strides.insert(group_axis, strides.back() * width);
    return strides;
  };
  Dims dims = x.dims(), axes, channels = Dims::filled(x.rank(), 0);
  dims.back() = width;
  dims.insert(group_axis, groups);
  channels.back() = 1;
  for (size_t axis = 1; axis < dims.size(); ++axis) {
    if (axis != group_axis) axes.push_back(static_cast<int64_t>(axis));
  }
  const Lanes lanes =
      lanes_along(axes, dims, split(x.strides()), split(call.result().strides()), split(channels));
  normalise(call, op, with_tensors(lanes, call));
}

}  // namespace

void add_lanes(Registry& registry) {
  registry.add_kernel<Reduce>("tensor.reduce", has_real_dtypes);
  registry.add_kernel<ArgReduce>("tensor.arg_reduce", has_real_dtypes);
  registry.add_kernel<LaneMap>("tensor.scan", has_real_dtypes, scan);
  registry.add_kernel<LaneMap>("tensor.softmax", has_real_dtypes, softmax);
  registry.add_kernel<LaneMap>("tensor.layer_norm", has_real_dtypes, layer_norm);
  registry.add_kernel<LaneMap>("tensor.group_norm", has_real_dtypes, group_norm);
}

}  // namespace oarlock::gpu
