// Runs cpu.factored_conv one output row at a time.
//
// For each term, the filter's rows first give one *line*: for every source pixel, a run of channels
// for each of the filter's columns. An output pixel is then a sum of runs from the terms' lines.
#include <array>
#include <vector>

#include "factored/factored_conv.hpp"
#include "general/tasks.hpp"
#include "general/volume.hpp"
#include "micro/gemm.hpp"
#include "micro/resample.hpp"

namespace oarlock::cpu {
namespace {

constexpr int64_t kPadding = -1;  // As a source row or column.
constexpr int64_t kNoRow = -2;

// The source row under each of the filter's rows.
using SourceRows = std::array<int64_t, kMaxFactoredTaps>;

struct Term {
  int64_t height, width, depth;
  int64_t row_repeat, column_repeat;
  // Offsets in the shared scratch.
  int64_t packed;
  // Offsets in a thread's scratch. A term whose rows repeat keeps each filter row's products, since
  // the next output rows need most of them again.
  int64_t line, products, line_floats;

  bool keeps_products() const { return row_repeat > 1; }
};

struct Plan {
  std::span<Term> terms;
  const Tap* taps;       // For each output pixel, its runs in a thread's scratch.
  int64_t zeros_floats;  // A thread's scratch starts with these.
  int64_t shared_floats, thread_floats;
  int64_t row_cost;
};

int64_t source_index(int64_t position, int64_t output_size, int64_t size, int64_t repeat) {
  if (position < 0 || position >= output_size) return kPadding;
  return size == 1 ? 0 : position / repeat;
}

// The part of an operand for one image, which it may share with the others.
const float* for_image(sdk::Tensor tensor, int64_t image) {
  return tensor.data<float>() + (tensor.dim(0) == 1 ? 0 : image * tensor.stride(0));
}

class FactoredConv : public sdk::Kernel {
 public:
  explicit FactoredConv(sdk::KernelSetup& setup)
      : filter_rows_(setup.op().ints_attr("kernel")[0]),
        filter_columns_(setup.op().ints_attr("kernel")[1]),
        channels_(setup.op().int_attr("channels")),
        runs_(filter_columns_ * channels_) {
    const Ints repeats = setup.op().ints_attr("repeats");
    repeats_.assign(repeats.begin(), repeats.end());
    for (size_t term = 0; term < repeats.size() / 2; ++term)
      setup.operand_takes(term * kTermOperands, sdk::kPitched);
    setup.result_takes(0, sdk::kPitched);
  }

  void prepare(sdk::Preparation& preparation) const override {
    const sdk::Tensor y = preparation.result();
    if (y.count() == 0) return;
    Plan& plan = preparation.plan<Plan>({.terms = preparation.table<Term>(repeats_.size() / 2)});
    plan.zeros_floats = whole_lines(channels_);
    int64_t deepest = 0;
    double multiply_adds = 0;
    for (size_t i = 0; i < plan.terms.size(); ++i) {
      const sdk::Tensor x = preparation.operand(i * kTermOperands);
      Term& term =
          plan.terms[i] = {x.dim(1), x.dim(2), x.dim(3), repeats_[2 * i], repeats_[2 * i + 1]};
      term.line_floats = whole_lines(term.width * runs_);
      if (!term.keeps_products()) {
        plan.zeros_floats = std::max(plan.zeros_floats, whole_lines(term.width * x.pitch()));
      }
      deepest = std::max(deepest, term.depth);
      multiply_adds +=
          static_cast<double>(term.height * term.width * term.depth * filter_rows_ * runs_);
    }
    // The shared scratch starts with room to reorder one term's weights.
    plan.shared_floats = whole_lines(deepest * filter_rows_ * runs_);
    plan.thread_floats = plan.zeros_floats + whole_lines(runs_);
    for (Term& term : plan.terms) {
      term.packed = std::exchange(
          plan.shared_floats, plan.shared_floats + filter_rows_ * term.depth * whole_lines(runs_));
      term.line = plan.thread_floats;
      term.products = term.line + term.line_floats;
      plan.thread_floats =
          term.products + (term.keeps_products() ? filter_rows_ * term.line_floats : 0);
    }
    plan.taps = list_taps(preparation, plan.terms, y.dim(2));
    plan.row_cost =
        y.dim(2) * runs_ + static_cast<int64_t>(multiply_adds) / kMultiplyAddsPerCost / y.dim(1);
    preparation.set_scratch((plan.shared_floats + preparation.thread_count() * plan.thread_floats) *
                            sizeof(float));
    preparation.set_flops(2 * multiply_adds * static_cast<double>(y.dim(0)));
  }

  void run(const sdk::Call& call) const override {
    const Plan& plan = call.plan<Plan>();
    const sdk::Tensor y = call.result();
    for (int64_t image = 0; image < y.dim(0); ++image) {
      for (size_t i = 0; i < plan.terms.size(); ++i) {
        const sdk::Tensor weights = call.operand(i * kTermOperands + kTermWeights);
        if (image == 0 || weights.dim(0) > 1)
          pack(plan.terms[i], for_image(weights, image), call.scratch<float>());
      }
      for_ranges(call, y.dim(1), plan.row_cost, [&](int64_t begin, int64_t end, size_t thread) {
        make_rows(call, plan, image, begin, end,
                  call.scratch<float>() + plan.shared_floats + thread * plan.thread_floats);
      });
    }
  }

 private:
  // One term of one image, on one thread.
  struct Source {
    const Term& term;
    const float* image;
    int64_t pitch;
    const float* packed;
    const float* bias;
    SourceRows rows;  // Those that its line was last made of.

    const float* row(int64_t index) const { return image + index * term.width * pitch; }
  };

  const Tap* list_taps(sdk::Preparation& preparation, std::span<const Term> terms,
                       int64_t width) const {
    const std::span taps = preparation.table<Tap>(width * terms.size() * filter_columns_);
    Tap* next = taps.data();
    for (int64_t pixel = 0; pixel < width; ++pixel) {
      for (const Term& term : terms) {
        for (int64_t tap = 0; tap < filter_columns_; ++tap) {
          const int64_t column = source_index(pixel + tap - filter_columns_ / 2, width, term.width,
                                              term.column_repeat);
          *next++ = {column == kPadding ? 0 : term.line + column * runs_ + tap * channels_, 1};
        }
      }
    }
    return taps.data();
  }

  // One matrix for each filter row if the products are kept, and otherwise one for all.
  void pack(const Term& term, const float* weights, float* scratch) const {
    const int64_t stride = filter_rows_ * runs_;
    for (int64_t row = 0; row < filter_rows_; ++row) {
      if (term.keeps_products()) {
        gemm_.pack(weights + row * runs_, stride, 1, term.depth, runs_,
                   scratch + term.packed + row * gemm_.packed_size(term.depth, runs_));
        continue;
      }
      for (int64_t k = 0; k < term.depth; ++k) {
        std::copy_n(weights + k * stride + row * runs_, runs_,
                    scratch + (row * term.depth + k) * runs_);
      }
    }
    if (!term.keeps_products())
      gemm_.pack(scratch, runs_, 1, filter_rows_ * term.depth, runs_, scratch + term.packed);
  }

  void make_rows(const sdk::Call& call, const Plan& plan, int64_t image, int64_t begin, int64_t end,
                 float* scratch) const {
    const Volume y(call.result());
    std::fill_n(scratch, plan.zeros_floats, 0.0f);
    std::vector<Source> sources;
    for (const Term& term : plan.terms) {
      const size_t first = sources.size() * kTermOperands;
      sources.push_back({term, for_image(call.operand(first), image), call.operand(first).pitch(),
                         call.scratch<float>() + term.packed,
                         for_image(call.operand(first + kTermBias), image)});
      sources.back().rows.fill(kNoRow);
    }
    for (int64_t row = begin; row < end; ++row) {
      for (Source& source : sources) {
        SourceRows rows = source.rows;
        for (int64_t tap = 0; tap < filter_rows_; ++tap) {
          rows[tap] = source_index(row + tap - filter_rows_ / 2, y.sizes[1], source.term.height,
                                   source.term.row_repeat);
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
                     .taps = plan.taps,
                     .taps_per_pixel = std::ssize(sources) * filter_columns_,
                     .pixels = y.sizes[2],
                     .channels = channels_,
                     .y = call.result().data<float>() + image * y.image_stride + row * y.strides[1],
                     .y_stride = y.strides[2]});
    }
  }

  void line_from_products(const Source& source, const SourceRows& rows, float* scratch) const {
    const Term& term = source.term;
    Tap products[kMaxFactoredTaps];
    int64_t count = 0;
    for (int64_t tap = 0; tap < filter_rows_; ++tap) {
      if (rows[tap] == kPadding) continue;
      const int64_t offset = term.products + tap * term.line_floats;
      products[count++] = {offset, 1};
      if (rows[tap] == source.rows[tap]) continue;
      gemm_.multiply({.a = source.row(rows[tap]),
                      .a_stride = source.pitch,
                      .packed = source.packed + tap * gemm_.packed_size(term.depth, runs_),
                      .bias = source.bias + tap * runs_,
                      .c = scratch + offset,
                      .c_stride = runs_,
                      .rows = term.width,
                      .depth = term.depth,
                      .columns = runs_});
    }
    resample_.add({scratch, products, count, 1, term.width * runs_, scratch + term.line, 0});
  }

  void line_from_rows(const Source& source, const SourceRows& rows, float* scratch,
                      float* bias) const {
    const Term& term = source.term;
    const float* centre = source.row(rows[filter_rows_ / 2]);
    int64_t offsets[kMaxFactoredTaps];
    Tap biases[kMaxFactoredTaps];
    int64_t count = 0;
    for (int64_t tap = 0; tap < filter_rows_; ++tap) {
      offsets[tap] = (rows[tap] == kPadding ? scratch : source.row(rows[tap])) - centre;
      if (rows[tap] != kPadding) biases[count++] = {tap * runs_, 1};
    }
    resample_.add({source.bias, biases, count, 1, runs_, bias, 0});

    constexpr int64_t kPixels = 168;
    const float* from[kPixels];
    float* to[kPixels];
    for (int64_t first = 0; first < term.width; first += kPixels) {
      const int64_t pixels = std::min(kPixels, term.width - first);
      for (int64_t i = 0; i < pixels; ++i) {
        from[i] = centre + (first + i) * source.pitch;
        to[i] = scratch + term.line + (first + i) * runs_;
      }
      gemm_.multiply_indirect({.a = from,
                               .c = to,
                               .rows = pixels,
                               .taps = offsets,
                               .tap_count = filter_rows_,
                               .tap_depth = term.depth,
                               .packed = source.packed,
                               .bias = bias,
                               .columns = runs_});
    }
  }

  const GemmKernels& gemm_ = kernels<GemmKernels>();
  const ResampleKernels& resample_ = kernels<ResampleKernels>();
  int64_t filter_rows_, filter_columns_, channels_;
  int64_t runs_;  // Floats for each pixel of a line.
  std::vector<int64_t> repeats_;
};

}  // namespace

void add_factored_conv_kernel(sdk::Registrar& registrar) {
  registrar.add_kernel("cpu", kFactoredConv, [](sdk::KernelSetup& setup) {
    return std::make_unique<FactoredConv>(setup);
  });
}

}  // namespace oarlock::cpu
