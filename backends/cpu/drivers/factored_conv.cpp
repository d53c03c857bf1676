// Runs cpu.factored_conv one output row at a time.
//
// For each term, the filter's rows first give one *line*: for every source pixel, a run of channels
// for each of the filter's columns. An output pixel is then a sum of runs from the lines. A term
// takes the next coarser one as the residual of its products, so there is mostly just one line.
#include "drivers/factored_conv.hpp"

#include <array>
#include <bit>
#include <vector>

#include "drivers/tasks.hpp"
#include "drivers/volume.hpp"
#include "micro/gemm.hpp"
#include "micro/resample.hpp"

namespace oarlock::cpu {
namespace {

constexpr int64_t kPadding = -1;  // As a source row or column.
constexpr int64_t kNoRow = -2;
constexpr int kBroadcastShift = 62;

// The source row under each of the filter's rows.
using SourceRows = std::array<int64_t, kMaxFactoredTaps>;

struct Term {
  size_t operand;
  int64_t width, depth, pitch;
  int row_shift, column_shift;  // From an output's position to its source's.
  bool absorbs_previous = false;
  bool feeds_output = true;
  bool needs_line = true;
  int64_t packed = 0;              // An offset in the shared scratch.
  int64_t line = 0, products = 0;  // Offsets in a thread's scratch.

  // If rows repeat, the next output rows need most of each filter row's products again.
  bool keeps_products() const { return row_shift > 0; }
};

// One term of one image, on one thread.
struct Source {
  const Term& term;
  const float* image;
  const float* packed;
  const float* bias;
  Lookahead* lookahead;
  SourceRows rows;  // Those that its line or products were last made of.

  const float* row(int64_t index) const { return image + index * term.width * term.pitch; }
  const Term& coarser() const { return (&term)[-1]; }
};

struct Plan {
  std::span<Term> terms;      // The coarsest first.
  std::span<Tap> taps;        // For each output pixel, its runs in a thread's scratch.
  std::span<Source> sources;  // Room for every term on each thread.
  int64_t zeros_floats;       // A thread's scratch starts with these, and then a bias.
  int64_t shared_floats, thread_floats;
  int64_t row_cost;
  int64_t row_cycles;
};

int64_t source_index(int64_t position, int64_t output_size, int shift) {
  return position < 0 || position >= output_size ? kPadding : position >> shift;
}

// The part of an operand for one image, which it may share with the others.
const float* for_image(sdk::Tensor tensor, int64_t image) {
  return tensor.data<float>() + (tensor.dim(0) == 1 ? 0 : image * tensor.stride(0));
}

class FactoredConvKernel : public sdk::Kernel {
 public:
  explicit FactoredConvKernel(const FactoredConv& op)
      : filter_rows_(op.kernel[0]),
        filter_columns_(op.kernel[1]),
        channels_(op.channels),
        runs_(filter_columns_ * channels_),
        line_pitch_(whole_lines(runs_)),
        low_(static_cast<float>(op.min)),
        high_(static_cast<float>(op.max)) {
    for (const uint64_t repeat : op.repeats) shifts_.push_back(std::countr_zero(repeat));
  }

  void prepare(sdk::Preparation& preparation) const override {
    const sdk::Tensor y = preparation.result();
    if (y.count() == 0) return;
    Plan& plan = preparation.plan<Plan>({.terms = list_terms(preparation)});
    place_buffers(plan);
    plan.sources = preparation.table<Source>(preparation.thread_count() * plan.terms.size());
    plan.taps = list_taps(preparation, plan.terms, y.dim(2));
    int64_t multiply_adds = 0;
    for (const Term& term : plan.terms) {
      multiply_adds +=
          preparation.operand(term.operand).dim(1) * term.width * term.depth * filter_rows_ * runs_;
    }
    plan.row_cost = y.dim(2) * runs_ + multiply_adds / kMultiplyAddsPerCost / y.dim(1);
    plan.row_cycles = multiply_adds / (2 * gemm_.lanes * y.dim(1));
    preparation.set_scratch((plan.shared_floats + preparation.thread_count() * plan.thread_floats) *
                            sizeof(float));
    preparation.set_flops(2.0 * static_cast<double>(multiply_adds * y.dim(0)));
  }

  void run(const sdk::Call& call) const override {
    const Plan& plan = call.plan<Plan>();
    const sdk::Tensor y = call.result();
    for (int64_t image = 0; image < y.dim(0); ++image) {
      for (const Term& term : plan.terms) {
        const sdk::Tensor weights = call.operand(term.operand + kTermWeights);
        if (image == 0 || weights.dim(0) > 1) {
          pack(term, for_image(weights, image), call.scratch<float>());
        }
      }
      for_ranges(call, y.dim(1), plan.row_cost, [&](int64_t begin, int64_t end, size_t thread) {
        make_rows(call, plan, image, begin, end, thread);
      });
    }
  }

 private:
  std::span<Term> list_terms(sdk::Preparation& preparation) const {
    const std::span terms = preparation.table<Term>(shifts_.size() / 2);
    for (size_t i = 0; i < terms.size(); ++i) {
      const sdk::Tensor x = preparation.operand(i * kTermOperands);
      const auto shift = [&](int axis) {
        return x.dim(1 + axis) == 1 ? kBroadcastShift : shifts_[2 * i + axis];
      };
      terms[i] = {i * kTermOperands, x.dim(2), x.dim(3), x.pitch(), shift(0), shift(1)};
    }
    std::ranges::sort(terms, std::greater(), [](const Term& term) {
      return std::tuple(term.row_shift, term.column_shift, term.operand);
    });
    for (size_t i = 1; i < terms.size(); ++i) {
      if (terms[i - 1].column_shift < terms[i].column_shift) continue;
      terms[i].absorbs_previous = true;
      terms[i - 1].feeds_output = false;
      terms[i - 1].needs_line = !terms[i].keeps_products();
    }
    return terms;
  }

  // The shared scratch starts with room to reorder one term's weights.
  void place_buffers(Plan& plan) const {
    plan.zeros_floats = whole_lines(channels_);
    for (const Term& term : plan.terms) {
      if (term.keeps_products()) continue;
      plan.zeros_floats = std::max(plan.zeros_floats, whole_lines(term.width * term.pitch));
      plan.shared_floats = std::max(plan.shared_floats, filter_rows_ * term.depth * line_pitch_);
    }
    plan.thread_floats = plan.zeros_floats + line_pitch_;
    const auto take = [](int64_t& end, int64_t floats) { return std::exchange(end, end + floats); };
    for (Term& term : plan.terms) {
      const int64_t line = term.width * line_pitch_;
      term.packed = take(plan.shared_floats, filter_rows_ * term.depth * line_pitch_);
      if (term.needs_line) term.line = take(plan.thread_floats, line);
      if (term.keeps_products()) term.products = take(plan.thread_floats, filter_rows_ * line);
    }
  }

  std::span<Tap> list_taps(sdk::Preparation& preparation, std::span<const Term> terms,
                           int64_t width) const {
    const int64_t lines = std::ranges::count_if(terms, &Term::feeds_output);
    const std::span taps = preparation.table<Tap>(width * lines * filter_columns_);
    Tap* next = taps.data();
    for (int64_t pixel = 0; pixel < width; ++pixel) {
      for (const Term& term : terms) {
        for (int64_t tap = 0; tap < filter_columns_ && term.feeds_output; ++tap) {
          const int64_t column =
              source_index(pixel + tap - filter_columns_ / 2, width, term.column_shift);
          *next++ = {column == kPadding ? 0 : term.line + column * line_pitch_ + tap * channels_,
                     1};
        }
      }
    }
    return taps;
  }

  // One matrix for each filter row if the products are kept, and otherwise one for all.
  void pack(const Term& term, const float* weights, float* scratch) const {
    const int64_t stride = filter_rows_ * runs_;
    float* const packed = scratch + term.packed;
    if (term.keeps_products()) {
      for (int64_t row = 0; row < filter_rows_; ++row) {
        gemm_.pack(weights + row * runs_, stride, 1, term.depth, runs_,
                   packed + row * term.depth * line_pitch_);
      }
      return;
    }
    for (int64_t row = 0; row < filter_rows_; ++row) {
      for (int64_t k = 0; k < term.depth; ++k) {
        std::copy_n(weights + k * stride + row * runs_, runs_,
                    scratch + (row * term.depth + k) * runs_);
      }
    }
    gemm_.pack(scratch, runs_, 1, filter_rows_ * term.depth, runs_, packed);
  }

  void make_rows(const sdk::Call& call, const Plan& plan, int64_t image, int64_t begin, int64_t end,
                 size_t thread) const {
    const Volume y(call.result());
    float* const scratch = call.scratch<float>() + plan.shared_floats + thread * plan.thread_floats;
    std::fill_n(scratch, plan.zeros_floats, 0.0f);
    Lookahead lookahead;
    const std::span sources = plan.sources.subspan(thread * plan.terms.size(), plan.terms.size());
    for (size_t i = 0; i < sources.size(); ++i) {
      const Term& term = plan.terms[i];
      Source* const source = new (&sources[i]) Source{
          term, for_image(call.operand(term.operand), image), call.scratch<float>() + term.packed,
          for_image(call.operand(term.operand + kTermBias), image), &lookahead};
      source->rows.fill(kNoRow);
    }
    for (int64_t row = begin; row < end; ++row) {
      float* const out = call.result().data<float>() + image * y.image_stride + row * y.strides[1];
      // The products hide the wait for this row's memory.
      lookahead.clear();
      lookahead.add({out, y.strides[1] * static_cast<int64_t>(sizeof(float))});
      lookahead.start(static_cast<double>(plan.row_cycles));
      for (Source& source : sources) {
        SourceRows rows = source.rows;
        for (int64_t tap = 0; tap < filter_rows_; ++tap) {
          rows[tap] = source_index(row + tap - filter_rows_ / 2, y.sizes[1], source.term.row_shift);
        }
        if (rows == source.rows) continue;
        if (source.term.keeps_products()) {
          line_from_products(source, rows, scratch);
        } else {
          line_from_rows(source, rows, scratch, scratch + plan.zeros_floats);
        }
        source.rows = rows;
      }
      resample_.add({.x = scratch,
                     .taps = plan.taps.data(),
                     .taps_per_pixel = std::ssize(plan.taps) / y.sizes[2],
                     .pixels = y.sizes[2],
                     .channels = channels_,
                     .y = out,
                     .y_stride = y.strides[2],
                     .low = low_,
                     .high = high_});
    }
  }

  void line_from_products(const Source& source, const SourceRows& rows, float* scratch) const {
    const Term& term = source.term;
    const auto products_of = [&](const Term& owner, int64_t tap) {
      return owner.products + tap * owner.width * line_pitch_;
    };
    Tap products[kMaxFactoredTaps];
    int64_t count = 0;
    for (int64_t tap = 0; tap < filter_rows_; ++tap) {
      if (rows[tap] == kPadding) continue;
      products[count++] = {products_of(term, tap), 1};
      if (rows[tap] == source.rows[tap]) continue;
      multiply(source,
               {.packed = source.packed + tap * term.depth * line_pitch_,
                .bias = source.bias + tap * runs_},
               source.row(rows[tap]),
               term.absorbs_previous ? scratch + products_of(source.coarser(), tap) : nullptr,
               scratch + products_of(term, tap));
    }
    if (term.needs_line) {
      resample_.add(
          {scratch, products, count, 1, term.width * line_pitch_, scratch + term.line, 0});
    }
  }

  void line_from_rows(const Source& source, const SourceRows& rows, float* scratch,
                      float* bias) const {
    const float* centre = source.row(rows[filter_rows_ / 2]);
    int64_t offsets[kMaxFactoredTaps];
    Tap biases[kMaxFactoredTaps];
    int64_t count = 0;
    for (int64_t tap = 0; tap < filter_rows_; ++tap) {
      offsets[tap] = (rows[tap] == kPadding ? scratch : source.row(rows[tap])) - centre;
      if (rows[tap] != kPadding) biases[count++] = {tap * runs_, 1};
    }
    resample_.add({source.bias, biases, count, 1, runs_, bias, 0});
    multiply(source,
             {.taps = offsets, .tap_count = filter_rows_, .packed = source.packed, .bias = bias},
             centre, source.term.absorbs_previous ? scratch + source.coarser().line : nullptr,
             scratch + source.term.line);
  }

  // Completes `gemm` for one row of a term. `coarse` is added, enlarged, if it is not null.
  void multiply(const Source& source, IndirectGemm gemm, const float* row, const float* coarse,
                float* out) const {
    constexpr int64_t kPixels = 96;
    const Term& term = source.term;
    const int shift = coarse ? source.coarser().column_shift - term.column_shift : 0;
    const float* from[kPixels];
    const float* residuals[kPixels];
    float* to[kPixels];
    gemm.a = from;
    gemm.c = to;
    gemm.residuals = residuals;
    gemm.tap_depth = term.depth;
    gemm.columns = runs_;
    gemm.lookahead = source.lookahead;
    if (coarse) gemm.epilogue.residual = Residual::kLast;
    for (int64_t first = 0; first < term.width; first += kPixels) {
      gemm.rows = std::min(kPixels, term.width - first);
      for (int64_t i = 0; i < gemm.rows; ++i) {
        from[i] = row + (first + i) * term.pitch;
        to[i] = out + (first + i) * line_pitch_;
        if (coarse) residuals[i] = coarse + ((first + i) >> shift) * line_pitch_;
      }
      gemm_.multiply_indirect(gemm);
    }
  }

  const GemmKernels& gemm_ = kernels<GemmKernels>();
  const ResampleKernels& resample_ = kernels<ResampleKernels>();
  int64_t filter_rows_, filter_columns_, channels_;
  int64_t runs_;  // Floats for each pixel of a line.
  int64_t line_pitch_;
  float low_, high_;
  std::vector<int> shifts_;
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const FactoredConv& op) {
  return std::make_unique<FactoredConvKernel>(op);
}

}  // namespace oarlock::cpu
