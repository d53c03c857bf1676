// Gathers, scatters and `top_k`.
#include "device/indexing.hpp"

#include "ops/copying.hpp"
#include "ops/loops.hpp"
#include "ops/registry.hpp"

namespace oarlock::gpu {
namespace {

enum class Picks { kEntries, kElements, kBlocks };

SortRows sort_rows(int64_t rows, int64_t length, void* scratch = nullptr) {
  const int bits = std::bit_width<uint64_t>(greater<int64_t>(length, 1) - 1);
  check_count(rows << bits, "the padded rows to sort");
  return {static_cast<SortEntry*>(scratch), bits, static_cast<int>(rows << bits)};
}

class Indexing : public DeviceKernel {
 public:
  Indexing(sdk::KernelSetup& setup, Picks picks, const char* fault)
      : picks_(picks),
        axis_(picks == Picks::kBlocks ? 0 : setup.op().int_attr("axis")),
        fault_(fault) {}

 protected:
  // The number of neighbouring elements that one pick names.
  int64_t run_length(Frame frame) const {
    if (picks_ == Picks::kElements) return 1;
    return sdk::element_count(frame.operand(0).dims().subspan(axis_ + depth(frame)));
  }

  // In units of `factor` elements.
  Addressing addressing_of(const sdk::Call& call, int factor = 1) const {
    const sdk::Tensor x = call.operand(0);
    Dims strides = sdk::dense_strides(x.dims());
    for (int64_t& stride : strides) stride /= factor;
    Addressing addressing{.indices = source_of(call.operand(1)),
                          .picks = pick_loops(call, strides).nest<2>(),
                          .depth = static_cast<int>(depth(call)),
                          .run = Divisor(run_length(call) / factor),
                          .out_of_range = fault_flag(stream_of(call), fault_)};
    for (int i = 0; i < addressing.depth; ++i) {
      addressing.sizes[i] = static_cast<int>(x.dim(axis_ + i));
      addressing.strides[i] = static_cast<int>(strides[axis_ + i]);
    }
    return addressing;
  }

  Loops pick_loops(Frame frame, Dims strides) const {
    const sdk::Tensor x = frame.operand(0), indices = frame.operand(1);
    if (picks_ == Picks::kBlocks) {
      return {Dims{sdk::element_count(indices.dims().first(indices.rank() - 1))},
              {{0}, {depth(frame)}}};
    }
    if (picks_ == Picks::kEntries) {
      return {Dims{sdk::element_count(x.dims().first(axis_)), indices.count()},
              {{x.dim(axis_) * strides[axis_], 0}, {0, 1}}};
    }
    strides[axis_] = 0;
    return {indices.dims(), {strides, sdk::dense_strides(indices.dims())}};
  }

 private:
  int64_t depth(Frame frame) const {
    return picks_ == Picks::kBlocks ? frame.operand(1).dim(-1) : 1;
  }

  Picks picks_;
  int64_t axis_;
  const char* fault_;
};

class GatherKernel final : public Indexing {
 public:
  using Indexing::Indexing;

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), y = call.result();
    const Alignment alignment = Alignment(size_of(y.dtype()))
                                    .address(x.data())
                                    .address(y.data())
                                    .elements(run_length(call));
    launch_gather(stream_of(call), {{x.data(), y.data(), alignment.unit_bytes()},
                                    addressing_of(call, alignment.factor())});
  }
};

class ScatterKernel final : public Indexing {
 public:
  ScatterKernel(sdk::KernelSetup& setup, Picks picks, const char* fault)
      : Indexing(setup, picks, fault) {
    setup.operand_takes(0, sdk::kStrided | sdk::kOverwritable);
    const std::string_view reduce = setup.op().string_attr("reduce");
    how_ = reduce == "add"   ? Opcode::kAdd
           : reduce == "mul" ? Opcode::kMul
           : reduce == "min" ? Opcode::kMin
           : reduce == "max" ? Opcode::kMax
                             : Opcode::kIdentity;
  }

  void run(const sdk::Call& call) const override {
    copy_elements(stream_of(call), call.operand(0), call.result());
    if (call.operand(2).count() == 0) return;
    launch_scatter(stream_of(call), {addressing_of(call), source_of(call.operand(2)),
                                     target_of(call.result()), how_, order(call, call.scratch())});
  }

 private:
  void reserve(sdk::Preparation& preparation) const override {
    preparation.set_scratch(order(preparation, nullptr).count * sizeof(SortEntry));
  }

  SortRows order(Frame frame, void* scratch) const {
    return sort_rows(1, frame.operand(2).count() / run_length(frame), scratch);
  }

  Opcode how_;
};

class TopKKernel final : public DeviceKernel {
 public:
  explicit TopKKernel(sdk::KernelSetup& setup)
      : axis_(setup.op().int_attr("axis")), wants_largest_(setup.op().bool_attr("largest")) {}

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), values = call.result(0);
    launch_top_k(stream_of(call),
                 {.x = source_of(x),
                  .values = target_of(values),
                  .indices = call.result(1).data<int64_t>(),
                  .length = static_cast<int>(x.dim(axis_)),
                  .inner = Divisor(sdk::element_count(x.dims().subspan(axis_ + 1))),
                  .k = Divisor(values.dim(axis_)),
                  .result_count = static_cast<int>(values.count()),
                  .wants_largest = wants_largest_,
                  .rows = rows_of(x, call.scratch())});
  }

 private:
  void reserve(sdk::Preparation& preparation) const override {
    preparation.set_scratch(rows_of(preparation.operand(0), nullptr).count * sizeof(SortEntry));
  }

  SortRows rows_of(sdk::Tensor x, void* scratch) const {
    return sort_rows(x.count() / x.dim(axis_), x.dim(axis_), scratch);
  }

  int64_t axis_;
  bool wants_largest_;
};

}  // namespace

void add_indexing(Registry& registry) {
// A fault's message must be a literal.
#define NAME_AND_FAULT(op, accepts, picks) \
  op, accepts, picks, op ": index {} is out of range for an axis of {} elements"
  registry.add_kernel<GatherKernel>(NAME_AND_FAULT("tensor.gather", any_dtype, Picks::kEntries));
  registry.add_kernel<GatherKernel>(
      NAME_AND_FAULT("tensor.gather_elements", any_dtype, Picks::kElements));
  registry.add_kernel<GatherKernel>(NAME_AND_FAULT("tensor.gather_nd", any_dtype, Picks::kBlocks));
  registry.add_kernel<ScatterKernel>(
      NAME_AND_FAULT("tensor.scatter_elements", has_real_dtypes, Picks::kElements));
  registry.add_kernel<ScatterKernel>(
      NAME_AND_FAULT("tensor.scatter_nd", has_real_dtypes, Picks::kBlocks));
#undef NAME_AND_FAULT
  registry.add_kernel<TopKKernel>("tensor.top_k", has_real_dtypes);
}

}  // namespace oarlock::gpu
