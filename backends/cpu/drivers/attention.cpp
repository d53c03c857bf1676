#include "drivers/attention.hpp"

#include "drivers/loop_nest.hpp"
#include "micro/attention.hpp"
#include "micro/isa.hpp"
#include "micro/matvec.hpp"
#include "micro/normalize.hpp"

namespace oarlock::cpu {
namespace {

enum Role : size_t { kQuery, kKey, kValue, kMask, kResult, kRoles };

constexpr StridedMatrix AttentionJob::* kMatrices[kRoles] = {
    &AttentionJob::query, &AttentionJob::key, &AttentionJob::value, &AttentionJob::mask,
    &AttentionJob::result};

// With a result of this size, the operands are no longer in L2.
constexpr size_t kFarBytes = 512 << 10;

struct Plan {
  LoopNest<kRoles> heads;
  AttentionJob job;  // For a whole head, without the pointers.
  bool one_by_one;   // A step of a decoder has too few queries to fill the lanes.
  int64_t block;
  int64_t thread_floats;
};

class AttentionKernel : public sdk::Kernel {
 public:
  explicit AttentionKernel(const Attention& op) : scale_(static_cast<float>(op.scale)) {}

  void prepare(sdk::Preparation& preparation) const override {
    const sdk::Tensor y = preparation.result(), key = preparation.operand(kKey);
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
    for (size_t axis = 0; axis + 2 < rank; ++axis) {
      plan.heads.add(y.dims()[axis], strides_along(axis));
    }

    AttentionJob& job = plan.job;
    job = {.queries = y.dim(-2),
           .keys = key.dim(-2),
           .depth = key.dim(-1),
           .value_depth = y.dim(-1),
           .scale = scale_};
    const auto rows = strides_along(rank - 2), columns = strides_along(rank - 1);
    plan.one_by_one = job.queries * 4 <= attention_.lanes;
    for (size_t role = 0; role < kRoles; ++role) {
      job.*kMatrices[role] = {nullptr, rows[role], columns[role]};
      plan.one_by_one &= role == kMask || columns[role] == 1;
    }

    const int64_t blocks = ceil_div(job.queries, attention_.max_queries);
    plan.block =
        plan.one_by_one ? 1 : ceil_div(job.queries, blocks * attention_.lanes) * attention_.lanes;
    plan.thread_floats = whole_lines(
        plan.one_by_one ? job.keys : attention_.scratch_floats(job.depth, job.value_depth));
    preparation.set_scratch(preparation.thread_count() * plan.thread_floats * sizeof(float));
    preparation.set_flops(2.0 * static_cast<double>(plan.heads.count() * job.queries) *
                          static_cast<double>(job.keys * (job.depth + job.value_depth)));
  }

  void run(const sdk::Call& call) const override {
    const Plan& plan = call.plan<Plan>();
    const int64_t blocks = ceil_div(plan.job.queries, plan.block);
    const int64_t cost =
        (plan.block + kMultiplyAddsPerCost) * plan.job.keys *
        (kExpCost + (plan.job.depth + plan.job.value_depth) / kMultiplyAddsPerCost);
    const bool is_far = !plan.one_by_one && call.result().bytes() >= kFarBytes;
    const auto job_of = [&](int64_t item) {
      const auto offsets = plan.heads.offsets(item / blocks);
      const int64_t top = item % blocks * plan.block;
      AttentionJob job = plan.job;
      job.queries = std::min(plan.block, job.queries - top);
      for (size_t role = 0; role < kRoles; ++role) {
        const sdk::Tensor tensor = role == kResult ? call.result() : call.operand(role);
        StridedMatrix& matrix = job.*kMatrices[role];
        const int64_t row = role == kKey || role == kValue ? 0 : top;
        if (tensor) matrix.data = tensor.data<float>() + offsets[role] + row * matrix.row_stride;
      }
      return job;
    };
    for_ranges(call, plan.heads.count() * blocks, cost,
               [&](int64_t begin, int64_t end, size_t thread) {
                 Lookahead lookahead;
                 for (int64_t item = begin; item < end; ++item) {
                   AttentionJob job = job_of(item);
                   job.scratch = call.scratch<float>() + thread * plan.thread_floats;
                   job.lookahead = &lookahead;
                   lookahead.clear();
                   if (is_far && item + 1 < end) look_ahead(job_of(item + 1), job);
                   plan.one_by_one ? attend_to_one(job) : attention_.attend(job);
                 }
               });
  }

 private:
  // A head's rows are short and far apart, which hardware prefetchers do not follow.
  void look_ahead(const AttentionJob& next, const AttentionJob& now) const {
    const auto add = [&](StridedMatrix matrix, int64_t rows, int64_t columns) {
      constexpr int64_t kFloat = sizeof(float);
      if (matrix.column_stride == 1)
        now.lookahead->add({matrix.data, columns * kFloat, rows, matrix.row_stride * kFloat});
    };
    add(now.result, now.queries, now.value_depth);
    add(next.query, next.queries, next.depth);
    if (next.key.data != now.key.data) add(next.key, next.keys, next.depth);
    if (next.value.data != now.value.data) add(next.value, next.keys, next.value_depth);
    now.lookahead->start(
        static_cast<double>(now.queries * now.keys * (now.depth + now.value_depth)) /
        static_cast<double>(2 * attention_.lanes));
  }

  void attend_to_one(const AttentionJob& job) const {
    float* scores = job.scratch;
    matvec_.dot_each_row({job.key.data, job.key.row_stride, job.keys, job.depth}, job.query.data,
                         scores);
    for (int64_t key = 0; key < job.keys; ++key) {
      scores[key] = scores[key] * job.scale +
                    (job.mask.data ? job.mask.data[key * job.mask.column_stride] : 0);
    }
    normalize_.softmax_each_row({scores, scores, 0, 1, job.keys, false});
    matvec_.dot_each_column({job.value.data, job.value.row_stride, job.keys, job.value_depth},
                            scores, job.result.data);
  }

  const AttentionKernels& attention_ = kernels<AttentionKernels>();
  const MatvecKernels& matvec_ = kernels<MatvecKernels>();
  const NormalizeKernels& normalize_ = kernels<NormalizeKernels>();
  float scale_;
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const Attention& op) {
  return std::make_unique<AttentionKernel>(op);
}

}  // namespace oarlock::cpu
