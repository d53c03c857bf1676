// tensor.conv_filter_gradient, as a product whose depth is the pixels of the whole batch.
//
// A row of that product is one weight's place in the window, and reads the padded image where it
// lies, so no window is copied. Its columns are the output channels.
#include "backward/registration.hpp"
#include "conv/geometry.hpp"
#include "drivers/tasks.hpp"
#include "drivers/volume.hpp"
#include "general/registration.hpp"
#include "micro/backward.hpp"
#include "micro/copy.hpp"
#include "micro/gemm.hpp"

namespace oarlock::cpu {
namespace {

constexpr int kAxes = Volume::kAxes;
constexpr int64_t kPixelBlock = 192;
constexpr int64_t kRowBlock = 96;
// A small filter has too few rows to share out, so the pixels are cut into chunks with sums of
// their own. The cuts depend on the shapes alone, and so every thread count gives the same bits.
constexpr int64_t kWantedTasks = 32;
// No tensor bounds the padded image, and its bytes must not overflow.
constexpr int64_t kMostPaddedFloats = int64_t{1} << 46;

struct Plan {
  // Of the padded image. Strides and steps count floats.
  int64_t sizes[kAxes], strides[kAxes], image_stride;
  int64_t pads[kAxes], window_steps[kAxes];
  bool copies_image;
  const int64_t* offsets;  // Of each row within a window.

  // A depthwise layer counts as one group whose rows are its taps.
  bool is_depthwise;
  int64_t groups, rows, columns;
  int64_t pixels, blocks, chunks, row_blocks;

  // The scratch holds the image, then each thread's packed gradients, then the chunks' sums.
  int64_t packed_at, packed_floats, sums_at;

  int64_t sum_count() const { return groups * rows * columns; }
};

class FilterGradient : public sdk::Kernel {
 public:
  explicit FilterGradient(sdk::KernelSetup& setup) : groups_(setup.op().int_attr("groups")) {
    const sdk::Op op = setup.op();
    const Ints strides = op.ints_attr("strides");
    for (size_t i = 0; i < strides.size(); ++i) {
      conv::Window& window = windows_[kAxes - strides.size() + i];
      window = {.stride = strides[i],
                .dilation = op.ints_attr("dilations")[i],
                .same = op.bool_attr("same")};
      if (!window.same) window.pad_start = op.ints_attr("pads")[i];
    }
  }

  void prepare(sdk::Preparation& preparation) const override {
    const sdk::Tensor filter = preparation.result();
    if (filter.count() == 0 || preparation.operand(1).count() == 0) return;
    const Volume x(preparation.operand(0)), y(preparation.operand(1)), kernel(filter);
    Plan& plan = preparation.plan<Plan>();
    lay_out_image(x, y, kernel, plan);
    sdk::require(plan.image_stride <= kMostPaddedFloats / x.batch, "with its padding, the image ",
                 preparation.operand(0), " is too large");

    plan.is_depthwise = kernel.channels == 1 && y.channels == groups_;
    plan.groups = plan.is_depthwise ? 1 : groups_;
    plan.rows = filter.count() / y.channels;
    plan.columns = y.channels / plan.groups;
    const std::span offsets = preparation.table<int64_t>(plan.rows);
    for (int64_t row = 0; row < plan.rows; ++row) {
      offsets[row] = row % kernel.channels;
      for (int axis = 0; axis < kAxes; ++axis) {
        const int64_t tap = row / kernel.strides[axis] % kernel.sizes[axis];
        offsets[row] += tap * windows_[axis].dilation * plan.strides[axis];
      }
    }
    plan.offsets = offsets.data();

    plan.pixels = preparation.operand(1).count() / y.channels;
    plan.blocks = ceil_div(plan.pixels, kPixelBlock);
    plan.row_blocks = plan.is_depthwise ? 1 : ceil_div(plan.rows, 4 * kRowBlock);
    plan.chunks =
        std::min(ceil_div(plan.blocks, 2), ceil_div(kWantedTasks, plan.groups * plan.row_blocks));
    plan.packed_at = plan.copies_image ? whole_lines(x.batch * plan.image_stride) : 0;
    plan.packed_floats =
        plan.is_depthwise ? 0 : whole_lines(gemm_.packed_size(kPixelBlock, plan.columns));
    plan.sums_at =
        plan.packed_at + static_cast<int64_t>(preparation.thread_count()) * plan.packed_floats;
    preparation.set_scratch(sizeof(float) * (plan.sums_at + plan.chunks * plan.sum_count()));
    preparation.set_flops(2.0 * static_cast<double>(filter.count()) *
                          static_cast<double>(plan.pixels));
  }

  void run(const sdk::Call& call) const override {
    if (call.operand(1).count() == 0) {
      std::fill_n(call.result().data<float>(), call.result().count(), 0.0f);
      return;
    }
    const Plan& plan = call.plan<Plan>();
    if (plan.copies_image) pad_image(call, plan);
    const int64_t parts = plan.groups * plan.row_blocks;
    const int64_t cost =
        plan.pixels / plan.chunks * (plan.sum_count() / parts / kMultiplyAddsPerCost + 1);
    for_ranges(call, plan.chunks * parts, cost, [&](int64_t begin, int64_t end, size_t thread) {
      for (int64_t task = begin; task < end; ++task) {
        const conv::Span rows =
            conv::Span{0, plan.rows}.piece(task % plan.row_blocks, plan.row_blocks);
        sum_chunk(call, plan, task / parts, task % parts / plan.row_blocks, rows, thread);
      }
    });
    collect(call, plan);
  }

 private:
  void lay_out_image(const Volume& x, const Volume& y, const Volume& kernel, Plan& plan) const {
    plan.image_stride = x.channels;
    for (int axis = kAxes; axis-- > 0;) {
      conv::Window window = windows_[axis];
      window.kernel = kernel.sizes[axis];
      plan.pads[axis] = window.leading_pad(x.sizes[axis]);
      plan.sizes[axis] = std::max(plan.pads[axis] + x.sizes[axis], window.max_reach(y.sizes[axis]));
      plan.copies_image = plan.copies_image || plan.sizes[axis] != x.sizes[axis];
      plan.strides[axis] = plan.image_stride;
      plan.image_stride = sdk::element_count(sdk::Dims{plan.image_stride, plan.sizes[axis]});
      plan.window_steps[axis] = y.sizes[axis] > 1 ? window.stride * plan.strides[axis] : 0;
    }
  }

  static void pad_image(const sdk::Call& call, const Plan& plan) {
    const Volume x(call.operand(0));
    const int64_t length = plan.strides[1], before = plan.pads[2] * x.channels;
    const int64_t lines = plan.sizes[0] * plan.sizes[1];
    for_ranges(call, x.batch * lines, length, [&](int64_t begin, int64_t end, size_t) {
      for (int64_t line = begin; line < end; ++line) {
        const int64_t plane = line % lines / plan.sizes[1] - plan.pads[0];
        const int64_t row = line % plan.sizes[1] - plan.pads[1];
        float* const first = call.scratch<float>() + line * length;
        float* rest = first;
        if (plane >= 0 && plane < x.sizes[0] && row >= 0 && row < x.sizes[1]) {
          const float* const from = call.operand(0).data<float>() + line / lines * x.image_stride +
                                    plane * x.strides[0] + row * x.strides[1];
          rest = std::copy_n(from, x.strides[1], std::fill_n(first, before, 0.0f));
        }
        std::fill(rest, first + length, 0.0f);
      }
    });
  }

  // Where the windows of these output pixels start in the padded image.
  static void list_windows(const Plan& plan, const Volume& y, conv::Span pixels, int64_t* windows) {
    for_runs(pixels.begin, pixels.end, y.sizes[2], [&](int64_t row, int64_t column, int64_t count) {
      const int64_t first = y.image_of(row) * plan.image_stride +
                            y.plane_of(row) * plan.window_steps[0] +
                            row % y.sizes[1] * plan.window_steps[1];
      for (int64_t i = 0; i < count; ++i) *windows++ = first + (column + i) * plan.window_steps[2];
    });
  }

  void sum_chunk(const sdk::Call& call, const Plan& plan, int64_t chunk, int64_t group,
                 conv::Span rows, size_t thread) const {
    const Volume y(call.operand(1));
    const float* const image =
        (plan.copies_image ? call.scratch<float>() : call.operand(0).data<float>()) +
        group * call.result().dim(-1);
    float* const packed = call.scratch<float>() + plan.packed_at + thread * plan.packed_floats;
    float* const sums = call.scratch<float>() + plan.sums_at + chunk * plan.sum_count() +
                        group * plan.rows * plan.columns;
    std::fill_n(sums + rows.begin * plan.columns, rows.size() * plan.columns, 0.0f);

    const conv::Span blocks = conv::Span{0, plan.blocks}.piece(chunk, plan.chunks);
    for (int64_t block = blocks.begin; block < blocks.end; ++block) {
      const conv::Span pixels = conv::Span{0, plan.pixels}.piece(block, plan.blocks);
      int64_t windows[kPixelBlock];
      list_windows(plan, y, pixels, windows);
      const float* const gradient =
          call.operand(1).data<float>() + pixels.begin * y.channels + group * plan.columns;
      if (plan.is_depthwise) {
        backward_.add_depthwise_sums(
            {image, windows, gradient, pixels.size(), plan.offsets, plan.rows, plan.columns, sums});
        continue;
      }
      gemm_.pack(gradient, y.channels, 1, pixels.size(), plan.columns, packed);
      for (int64_t first = rows.begin; first < rows.end; first += kRowBlock) {
        const int64_t count = std::min(kRowBlock, rows.end - first);
        const float* read[kRowBlock];
        float* written[kRowBlock];
        for (int64_t i = 0; i < count; ++i) {
          read[i] = image + plan.offsets[first + i];
          written[i] = sums + (first + i) * plan.columns;
        }
        gemm_.multiply_indirect({.a = read,
                                 .c = written,
                                 .rows = count,
                                 .taps = windows,
                                 .tap_count = pixels.size(),
                                 .tap_depth = 1,
                                 .packed = packed,
                                 .columns = plan.columns,
                                 .accumulate = true});
      }
    }
  }

  // Adds the chunks' sums in order, and puts the output channels first.
  void collect(const sdk::Call& call, const Plan& plan) const {
    const auto collect_rows = [&](int64_t group, int64_t row, int64_t count) {
      const int64_t group_start = group * plan.rows * plan.columns;
      float* const total = call.scratch<float>() + plan.sums_at + group_start + row * plan.columns;
      for (int64_t chunk = 1; chunk < plan.chunks; ++chunk) {
        const float* const part = total + chunk * plan.sum_count();
        std::transform(total, total + count * plan.columns, part, total, std::plus());
      }
      copy_.copy({total, 1, plan.columns, call.result().data<float>() + group_start + row,
                  plan.rows, 1, plan.columns, count, sizeof(float)});
    };
    for_ranges(
        call, plan.groups * plan.rows, plan.columns * (plan.chunks + 1),
        [&](int64_t begin, int64_t end, size_t) { for_runs(begin, end, plan.rows, collect_rows); });
  }

  const GemmKernels& gemm_ = kernels<GemmKernels>();
  const BackwardKernels& backward_ = kernels<BackwardKernels>();
  const CopyKernels& copy_ = kernels<CopyKernels>();
  int64_t groups_;
  conv::Window windows_[kAxes];
};

}  // namespace

void add_conv_filter_gradient(sdk::Registrar& registrar) {
  registrar.add_kernel("cpu", "tensor.conv_filter_gradient", create_for_f32<FilterGradient>);
}

}  // namespace oarlock::cpu
