#include "drivers/matmul.hpp"

#include "drivers/loop_nest.hpp"
#include "micro/copy.hpp"
#include "micro/gemm.hpp"
#include "micro/matvec.hpp"

namespace oarlock::cpu {
namespace {

// A block of each operand fits L2 together.
constexpr int64_t kRowBlock = 192, kColumnBlock = 192, kDepthBlock = 384;

struct Plan {
  LoopNest<2> batch;
  int64_t rows, depth, columns;
  int64_t a_row, a_depth, b_depth, b_column;  // Strides.
  int64_t row_block, column_block;
  int64_t packed_floats, thread_floats;

  // A single row or column of results, whose vector and matrix can be read where they lie.
  bool is_row_product() const {
    return rows == 1 && a_depth == 1 && (b_depth == 1 || b_column == 1);
  }
  bool is_column_product() const {
    return columns == 1 && b_depth == 1 && (a_depth == 1 || a_row == 1);
  }
};

class MatmulKernel : public sdk::Kernel {
 public:
  explicit MatmulKernel(const Matmul& op)
      : transpose_a_(op.transpose_a), transpose_b_(op.transpose_b) {}

  void prepare(sdk::Preparation& preparation) const override {
    const sdk::Tensor a = preparation.operand(0), b = preparation.operand(1),
                      y = preparation.result();
    if (y.count() == 0) return;
    Plan& plan = preparation.plan<Plan>();
    for (size_t axis = 0; axis + 2 < y.rank(); ++axis) {
      plan.batch.add(y.dims()[axis],
                     {broadcast_stride(a, y.rank(), axis), broadcast_stride(b, y.rank(), axis)});
    }
    const auto stride = [](sdk::Tensor tensor, int64_t axis) {
      return tensor.dim(axis) == 1 ? 1 : tensor.stride(axis);
    };
    plan.rows = y.dim(-2);
    plan.columns = y.dim(-1);
    plan.depth = a.dim(transpose_a_ ? -2 : -1);
    plan.a_row = stride(a, transpose_a_ ? -1 : -2);
    plan.a_depth = stride(a, transpose_a_ ? -2 : -1);
    plan.b_depth = stride(b, transpose_b_ ? -1 : -2);
    plan.b_column = stride(b, transpose_b_ ? -2 : -1);
    merge_batch_into_rows(plan);

    plan.row_block = ceil_div(plan.rows, ceil_div(plan.rows, kRowBlock));
    const int64_t row_tasks = plan.batch.count() * ceil_div(plan.rows, plan.row_block);
    const auto threads = static_cast<int64_t>(preparation.thread_count());
    const int64_t column_tasks =
        std::max(ceil_div(plan.columns, kColumnBlock), ceil_div(threads, row_tasks));
    plan.column_block = std::max<int64_t>(32, whole_lines(ceil_div(plan.columns, column_tasks)));
    const int64_t depth_block = std::min(plan.depth, kDepthBlock);
    plan.packed_floats = depth_block * plan.column_block;
    plan.thread_floats =
        plan.packed_floats + (plan.a_depth == 1 ? 0 : whole_lines(plan.row_block * depth_block));
    if (!plan.is_row_product() && !plan.is_column_product()) {
      preparation.set_scratch(threads * plan.thread_floats * sizeof(float));
    }
    preparation.set_flops(2.0 * static_cast<double>(y.count()) * static_cast<double>(plan.depth));
  }

  void run(const sdk::Call& call) const override {
    const Plan& plan = call.plan<Plan>();
    if (plan.depth == 0) {
      std::fill_n(call.result().data<float>(), call.result().count(), 0.0f);
    } else if (plan.is_row_product()) {
      multiply_vector(call, plan, 1, plan.columns, plan.b_column, plan.b_depth);
    } else if (plan.is_column_product()) {
      multiply_vector(call, plan, 0, plan.rows, plan.a_row, plan.a_depth);
    } else {
      multiply_blocks(call, plan);
    }
  }

 private:
  // Matrices of `a` that share one of `b` make one taller product, and `b` is packed less often.
  static void merge_batch_into_rows(Plan& plan) {
    if (plan.batch.size() == 0) return;
    const auto inner = plan.batch[plan.batch.size() - 1];
    if (inner.strides[1] != 0 || (plan.rows > 1 && inner.strides[0] != plan.rows * plan.a_row)) {
      return;
    }
    if (plan.rows == 1) plan.a_row = inner.strides[0];
    plan.rows *= plan.batch.take_innermost().count;
  }

  void multiply_vector(const sdk::Call& call, const Plan& plan, size_t matrix, int64_t outputs,
                       int64_t output_stride, int64_t depth_stride) const {
    const auto multiply = [&](int64_t index, int64_t first, int64_t count) {
      const auto offsets = plan.batch.offsets(index);
      const float* data =
          call.operand(matrix).data<float>() + offsets[matrix] + first * output_stride;
      const float* vector = call.operand(1 - matrix).data<float>() + offsets[1 - matrix];
      float* y = call.result().data<float>() + index * outputs + first;
      if (depth_stride == 1) {
        return matvec_.dot_each_row({data, output_stride, count, plan.depth}, vector, y);
      }
      matvec_.dot_each_column({data, depth_stride, plan.depth, count}, vector, y);
    };
    // Whole cache lines, since threads that share one would each fetch it.
    constexpr int64_t kUnit = 64;
    const int64_t total = plan.batch.count() * outputs;
    for_ranges(call, ceil_div(total, kUnit), kUnit * plan.depth / 2,
               [&](int64_t begin, int64_t end, size_t) {
                 for_runs(begin * kUnit, std::min(total, end * kUnit), outputs, multiply);
               });
  }

  void multiply_blocks(const sdk::Call& call, const Plan& plan) const {
    const int64_t row_blocks = ceil_div(plan.rows, plan.row_block);
    const int64_t blocks = row_blocks * ceil_div(plan.columns, plan.column_block);
    const int64_t cost =
        (plan.row_block / kMultiplyAddsPerCost + 1) * plan.depth * plan.column_block;
    for_ranges(
        call, plan.batch.count() * blocks, cost, [&](int64_t begin, int64_t end, size_t thread) {
          float* scratch = call.scratch<float>() + thread * plan.thread_floats;
          for (int64_t item = begin; item < end; ++item) {
            const bool packed = item > begin && item % row_blocks > 0 && plan.depth <= kDepthBlock;
            multiply_block(call, plan, item / blocks, item % row_blocks * plan.row_block,
                           item % blocks / row_blocks * plan.column_block, packed, scratch);
          }
        });
  }

  // With `packed`, the scratch still holds this block's part of `b`.
  void multiply_block(const sdk::Call& call, const Plan& plan, int64_t index, int64_t row,
                      int64_t column, bool packed, float* scratch) const {
    const auto offsets = plan.batch.offsets(index);
    const float* a = call.operand(0).data<float>() + offsets[0] + row * plan.a_row;
    const float* b = call.operand(1).data<float>() + offsets[1] + column * plan.b_column;
    Gemm gemm{.packed = scratch,
              .c = call.result().data<float>() + (index * plan.rows + row) * plan.columns + column,
              .c_stride = plan.columns,
              .rows = std::min(plan.row_block, plan.rows - row),
              .columns = std::min(plan.column_block, plan.columns - column)};
    for (int64_t k = 0; k < plan.depth; k += kDepthBlock) {
      gemm.depth = std::min(kDepthBlock, plan.depth - k);
      gemm.accumulate = k > 0;
      gemm.a = a + k * plan.a_depth;
      gemm.a_stride = plan.a_row;
      if (plan.a_depth != 1) {
        float* rows = scratch + plan.packed_floats;
        copy_.copy({gemm.a, plan.a_row, plan.a_depth, rows, gemm.depth, 1, gemm.rows, gemm.depth,
                    sizeof(float)});
        gemm.a = rows;
        gemm.a_stride = gemm.depth;
      }
      if (!packed) {
        gemm_.pack(b + k * plan.b_depth, plan.b_depth, plan.b_column, gemm.depth, gemm.columns,
                   scratch);
      }
      gemm_.multiply(gemm);
    }
  }

  const GemmKernels& gemm_ = kernels<GemmKernels>();
  const MatvecKernels& matvec_ = kernels<MatvecKernels>();
  const CopyKernels& copy_ = kernels<CopyKernels>();
  bool transpose_a_, transpose_b_;
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const Matmul& op) {
  return std::make_unique<MatmulKernel>(op);
}

}  // namespace oarlock::cpu
