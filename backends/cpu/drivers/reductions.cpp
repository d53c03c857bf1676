#include "drivers/reductions.hpp"

#include <vector>

#include "drivers/loop_nest.hpp"
#include "micro/isa.hpp"
#include "micro/reduce.hpp"

namespace oarlock::cpu {
namespace {

Fold fold_named(std::string_view kind) {
  return kind == "min"    ? Fold::kMin
         : kind == "max"  ? Fold::kMax
         : kind == "prod" ? Fold::kProduct
                          : Fold::kSum;
}

// Threads share out bands of columns when rows are longer than this.
constexpr int64_t kBand = 2048;

// Folds [outer, length, inner] into [outer, chunks, inner]. Chunks depend on the shape alone, so
// every thread count adds in the same order, and their short sums keep rounding errors small.
struct Stage : AxisSplit {
  int64_t pitch;
  int64_t chunks;

  explicit Stage(AxisSplit split) : AxisSplit(split), pitch(split.inner) {
    constexpr int64_t kChunkSize = 8192, kFewestRows = 32, kMostRows = 1024;
    const int64_t rows =
        inner == 1 ? kChunkSize
                   : std::clamp(kChunkSize / std::max<int64_t>(inner, 1), kFewestRows, kMostRows);
    chunks = std::max<int64_t>(1, ceil_div(length, rows));
  }

  int64_t result_count() const { return outer * chunks * inner; }
};

class ReduceKernel : public sdk::Kernel {
 public:
  explicit ReduceKernel(const Reduce& op) : fold_(fold_named(op.kind)), mean_(op.kind == "mean") {
    for (const int64_t axis : op.axes) {
      if (runs_.empty() || runs_.back().first + runs_.back().count != static_cast<size_t>(axis)) {
        runs_.push_back({static_cast<size_t>(axis), 0});
      }
      ++runs_.back().count;
    }
    if (runs_.empty()) runs_.push_back({0, 0});
  }

  void prepare(sdk::Preparation& preparation) const override {
    const sdk::Tensor x = preparation.operand(0);
    int64_t floats = 0;
    for_each_stage(x, [&](const Stage& stage, bool last) {
      if (!last) floats += whole_lines(stage.result_count());
    });
    preparation.set_scratch(floats * sizeof(float));
    preparation.set_flops(static_cast<double>(x.count()));
  }

  // Gradients sum over axes that a run may or may not have broadcast.
  bool view(sdk::AliasQuery& query) const override {
    const sdk::Tensor x = query.operand(0), y = query.result();
    return x.count() == y.count() && x.is_dense() && query.offer(sdk::dense_strides(y.dims()));
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), y = call.result();
    const float scale =
        mean_ ? static_cast<float>(static_cast<double>(y.count()) / static_cast<double>(x.count()))
              : 1;
    const float* from = x.data<float>();
    float* scratch = call.scratch<float>();
    for_each_stage(x, [&](const Stage& stage, bool last) {
      if (last) return run_stage(call, stage, from, scale, y.data<float>());
      run_stage(call, stage, from, 1, scratch);
      from = scratch;
      scratch += whole_lines(stage.result_count());
    });
  }

 private:
  struct AxisRun {
    size_t first, count;
  };

  template <class Visit>
  void for_each_stage(sdk::Tensor x, const Visit& visit) const {
    sdk::Dims dims = x.dims();
    // Reducing an empty axis first would make a tensor of all the others, however long they are.
    if (x.count() == 0) {
      for (const AxisRun& run : runs_) std::fill_n(dims.begin() + run.first, run.count, 1);
      return visit(Stage({sdk::element_count(dims), 0, 1}), true);
    }
    const auto is_single = [&](const AxisRun& run) {
      return AxisSplit::around(dims, run.first, run.count).length == 1;
    };
    const AxisRun* last = &runs_.back();
    while (last != runs_.data() && is_single(*last)) --last;
    for (const AxisRun& run : std::span(runs_.data(), last + 1)) {
      if (&run != last && is_single(run)) continue;
      Stage stage(AxisSplit::around(dims, run.first, run.count));
      if (runs_.size() == 1 && run.first + run.count + 1 == x.rank()) stage.pitch = x.pitch();
      while (stage.chunks > 1) {
        visit(stage, false);
        stage = Stage({stage.outer, stage.chunks, stage.inner});
      }
      visit(stage, &run == last);
      std::fill_n(dims.begin() + run.first, run.count, 1);
    }
  }

  void run_stage(const sdk::Call& call, const Stage& stage, const float* x, float scale,
                 float* y) const {
    const int64_t length = stage.length, inner = stage.inner, pitch = stage.pitch;
    const bool along_rows = inner == 1 && pitch == 1;
    if (along_rows && stage.chunks == 1) {
      for_ranges(call, stage.outer, length + kScalarCost, [&](int64_t begin, int64_t end, size_t) {
        kernels_.fold_each_row(fold_, {x + begin * length, length, end - begin, length}, scale,
                               y + begin);
      });
      return;
    }
    const int64_t bands = ceil_div(inner, kBand);
    const int64_t cost = length / stage.chunks * std::min(inner, kBand);
    for_ranges(call, stage.outer * stage.chunks * bands, cost,
               [&](int64_t begin, int64_t end, size_t) {
                 for (int64_t item = begin; item < end; ++item) {
                   const int64_t line = item / bands, column = item % bands * kBand;
                   const int64_t chunk = line % stage.chunks;
                   const int64_t top = length * chunk / stage.chunks;
                   const int64_t rows = length * (chunk + 1) / stage.chunks - top;
                   const float* from = x + (line / stage.chunks * length + top) * pitch + column;
                   float* to = y + line * inner + column;
                   if (along_rows) {
                     kernels_.fold_each_row(fold_, {from, 0, 1, rows}, scale, to);
                   } else {
                     kernels_.fold_each_column(
                         fold_, {from, pitch, rows, std::min(kBand, inner - column)}, scale, to);
                   }
                 }
               });
  }

  const ReduceKernels& kernels_ = kernels<ReduceKernels>();
  Fold fold_;
  bool mean_;
  std::vector<AxisRun> runs_;
};

class ArgReduceKernel : public sdk::Kernel {
 public:
  explicit ArgReduceKernel(const ArgReduce& op) : fold_(fold_named(op.kind)), axis_(op.axis) {}

  void run(const sdk::Call& call) const override {
    const AxisSplit split = AxisSplit::around(call.operand(0).dims(), axis_);
    const int64_t length = split.length, inner = split.inner;
    const float* x = call.operand(0).data<float>();
    int64_t* y = call.result().data<int64_t>();
    for_ranges(call, split.outer * inner, 2 * length, [&](int64_t begin, int64_t end, size_t) {
      if (inner == 1) {
        return kernels_.locate_in_each_row(fold_, {x + begin * length, length, end - begin, length},
                                           y + begin);
      }
      for_runs(begin, end, inner, [&](int64_t outer, int64_t column, int64_t columns) {
        kernels_.locate_in_each_column(
            fold_, {x + outer * length * inner + column, inner, length, columns},
            y + outer * inner + column);
      });
    });
  }

 private:
  const ReduceKernels& kernels_ = kernels<ReduceKernels>();
  Fold fold_;
  size_t axis_;
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const Reduce& op) {
  return std::make_unique<ReduceKernel>(op);
}

std::unique_ptr<sdk::Kernel> make_kernel(const ArgReduce& op) {
  return std::make_unique<ArgReduceKernel>(op);
}

}  // namespace oarlock::cpu
