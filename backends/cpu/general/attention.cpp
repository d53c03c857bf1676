// tensor.attention. Scores exist for one block of queries at a time and stay in cache.
#include "general/loop_nest.hpp"
#include "general/registration.hpp"
#include "micro/copy.hpp"
#include "micro/gemm.hpp"
#include "micro/normalize.hpp"

namespace oarlock::cpu {
namespace {

constexpr int64_t kQueryBlock = 48;

enum Role : size_t { kQuery, kKey, kValue, kMask, kResult, kRoles };

struct Strides {
  int64_t row, column;
};

struct Plan {
  LoopNest<kRoles> heads;
  Strides strides[kRoles];
  int64_t queries, keys, depth, value_depth;
  int64_t block;
  // Where each part of a thread's scratch starts, in floats. The packed keys come first.
  int64_t values, scores, spare, thread_floats;
};

class Attention : public sdk::Kernel {
 public:
  explicit Attention(sdk::KernelSetup& setup)
      : scale_(static_cast<float>(setup.op().float_attr("scale"))) {
    for (const Role role : {kQuery, kKey, kValue, kMask}) setup.operand_takes(role, sdk::kStrided);
    setup.result_takes(0, sdk::kStrided);
  }

  void prepare(sdk::Preparation& preparation) const override {
    const sdk::Tensor y = preparation.result();
    if (y.count() == 0) return;
    Plan& plan = preparation.plan<Plan>();
    const size_t rank = y.rank();
    const auto strides_along = [&](size_t axis) {
      LoopNest<kRoles>::Offsets strides{};
      for (size_t role = 0; role < kRoles; ++role) {
        const sdk::Tensor tensor = role == kResult ? y : preparation.operand(role);
        if (tensor) strides[role] = broadcast_stride(tensor, rank, axis);
      }
      return strides;
    };
    for (size_t axis = 0; axis + 2 < rank; ++axis)
      plan.heads.add(y.dims()[axis], strides_along(axis));
    const auto rows = strides_along(rank - 2), columns = strides_along(rank - 1);
    for (size_t role = 0; role < kRoles; ++role) plan.strides[role] = {rows[role], columns[role]};
    plan.queries = y.dim(-2);
    plan.keys = preparation.operand(kKey).dim(-2);
    plan.depth = preparation.operand(kKey).dim(-1);
    plan.value_depth = y.dim(-1);
    plan.block = ceil_div(plan.queries, ceil_div(plan.queries, kQueryBlock));

    plan.values = plan.depth * whole_lines(plan.keys);
    plan.scores = plan.values + plan.keys * whole_lines(plan.value_depth);
    plan.spare = plan.scores + plan.block * whole_lines(plan.keys);
    plan.thread_floats =
        plan.spare + whole_lines(plan.block * std::max({plan.keys, plan.depth, plan.value_depth}));
    preparation.set_scratch(preparation.thread_count() * plan.thread_floats * sizeof(float));
    preparation.set_flops(2.0 * static_cast<double>(plan.heads.count() * plan.queries) *
                          static_cast<double>(plan.keys * (plan.depth + plan.value_depth)));
  }

  void run(const sdk::Call& call) const override {
    const Plan& plan = call.plan<Plan>();
    const int64_t blocks = ceil_div(plan.queries, plan.block);
    const int64_t cost = plan.block * plan.keys *
                         (kExpCost + (plan.depth + plan.value_depth) / kMultiplyAddsPerCost);
    for_ranges(
        call, plan.heads.count() * blocks, cost, [&](int64_t begin, int64_t end, size_t thread) {
          float* scratch = call.scratch<float>() + thread * plan.thread_floats;
          for_runs(begin, end, blocks, [&](int64_t head, int64_t first, int64_t count) {
            const auto offsets = plan.heads.offsets(head);
            float* matrices[kRoles];
            for (size_t role = 0; role < kRoles; ++role) {
              const sdk::Tensor tensor = role == kResult ? call.result() : call.operand(role);
              matrices[role] = tensor ? tensor.data<float>() + offsets[role] : nullptr;
            }
            const Strides key = plan.strides[kKey], value = plan.strides[kValue];
            gemm_.pack(matrices[kKey], key.column, key.row, plan.depth, plan.keys, scratch);
            gemm_.pack(matrices[kValue], value.row, value.column, plan.keys, plan.value_depth,
                       scratch + plan.values);
            for (int64_t block = first; block < first + count; ++block) {
              attend(plan, matrices, block * plan.block, scratch);
            }
          });
        });
  }

 private:
  void attend(const Plan& plan, float* const* matrices, int64_t top, float* scratch) const {
    const int64_t rows = std::min(plan.block, plan.queries - top);
    float* spare = scratch + plan.spare;
    float* scores = scratch + plan.scores;
    const int64_t score_stride = whole_lines(plan.keys);
    // This block's rows of a matrix, copied only if they are not contiguous.
    const auto contiguous = [&](Role role, int64_t columns) -> std::pair<const float*, int64_t> {
      const Strides strides = plan.strides[role];
      if (!matrices[role]) return {};
      const float* first = matrices[role] + top * strides.row;
      if (strides.column == 1 || columns <= 1) return {first, strides.row};
      copy_.copy(
          {first, strides.row, strides.column, spare, columns, 1, rows, columns, sizeof(float)});
      return {spare, columns};
    };

    const auto [queries, query_stride] = contiguous(kQuery, plan.depth);
    gemm_.multiply({.a = queries,
                    .a_stride = query_stride,
                    .packed = scratch,
                    .c = scores,
                    .c_stride = score_stride,
                    .rows = rows,
                    .depth = plan.depth,
                    .columns = plan.keys});
    const auto [mask, mask_stride] = contiguous(kMask, plan.keys);
    normalize_.weigh_scores({scores, score_stride, rows, plan.keys, scale_, mask, mask_stride});

    const Strides strides = plan.strides[kResult];
    const int64_t columns = plan.value_depth;
    float* y = matrices[kResult] + top * strides.row;
    const bool direct = strides.column == 1 || columns == 1;
    gemm_.multiply({.a = scores,
                    .a_stride = score_stride,
                    .packed = scratch + plan.values,
                    .c = direct ? y : spare,
                    .c_stride = direct ? strides.row : columns,
                    .rows = rows,
                    .depth = plan.keys,
                    .columns = columns});
    if (!direct)
      copy_.copy({spare, columns, 1, y, strides.row, strides.column, rows, columns, sizeof(float)});
  }

  const GemmKernels& gemm_ = kernels<GemmKernels>();
  const NormalizeKernels& normalize_ = kernels<NormalizeKernels>();
  const CopyKernels& copy_ = kernels<CopyKernels>();
  float scale_;
};

}  // namespace

void add_attention(sdk::Registrar& registrar) {
  registrar.add_kernel("cpu", "tensor.attention", create_for_f32<Attention>);
}

}  // namespace oarlock::cpu
