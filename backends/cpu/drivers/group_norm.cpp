// tensor.group_norm: moments of chunks of pixels, merged in double precision, then one affine
// sweep.
#include "drivers/group_norm.hpp"

#include <cmath>

#include "drivers/loop_nest.hpp"
#include "micro/elementwise.hpp"
#include "micro/isa.hpp"
#include "micro/reduce.hpp"

namespace oarlock::cpu {
namespace {

// (x - mean) * factor + bias.
constexpr Formula kAffine{.input_count = 4,
                          .step_count = 2,
                          .steps = {{Opcode::kSub, {0, 1}}, {Opcode::kMulAdd, {4, 2, 3}}}};

struct Sizes {
  int64_t images, pixels, channels, chunks;

  explicit Sizes(sdk::Tensor x)
      : images(x.dim(0)),
        pixels(sdk::element_count(x.dims().subspan(1, x.rank() - 2))),
        channels(x.dim(-1)) {
    constexpr int64_t kChunkPixels = 256;
    chunks = ceil_div(pixels, kChunkPixels);
  }

  int64_t chunk_start(int64_t chunk) const { return pixels * chunk / chunks; }
  int64_t chunk_pixels(int64_t chunk) const { return chunk_start(chunk + 1) - chunk_start(chunk); }
  // Each chunk has a row of means and a row of summed squared deviations.
  int64_t moment_floats() const { return images * chunks * 2 * channels; }
  // Each image has a row of means and a row of factors.
  int64_t affine_floats() const { return images * 2 * channels; }
};

class GroupNormKernel : public sdk::Kernel {
 public:
  explicit GroupNormKernel(const GroupNorm& op) : groups_(op.groups), epsilon_(op.epsilon) {}

  void prepare(sdk::Preparation& preparation) const override {
    const Sizes sizes(preparation.operand(0));
    preparation.set_scratch((sizes.moment_floats() + sizes.affine_floats()) * sizeof(float));
  }

  void run(const sdk::Call& call) const override {
    const Sizes sizes(call.operand(0));
    float* moments = call.scratch<float>();
    float* affines = moments + sizes.moment_floats();
    measure_chunks(call, sizes, moments);
    merge_chunks(call, sizes, moments, affines);
    apply(call, sizes, affines);
  }

 private:
  void measure_chunks(const sdk::Call& call, const Sizes& sizes, float* moments) const {
    const int64_t channels = sizes.channels;
    const int64_t cost = 2 * sizes.chunk_pixels(0) * channels;
    for_ranges(call, sizes.images * sizes.chunks, cost, [&](int64_t begin, int64_t end, size_t) {
      for (int64_t item = begin; item < end; ++item) {
        const int64_t chunk = item % sizes.chunks;
        const int64_t pixel = item / sizes.chunks * sizes.pixels + sizes.chunk_start(chunk);
        const FloatRows rows{call.operand(0).data<float>() + pixel * channels, channels,
                             sizes.chunk_pixels(chunk), channels};
        float* means = moments + item * 2 * channels;
        reduce_.fold_each_column(Fold::kSum, rows, 1 / static_cast<float>(rows.rows), means);
        reduce_.square_deviations(rows, means, means + channels);
      }
    });
  }

  void merge_chunks(const sdk::Call& call, const Sizes& sizes, const float* moments,
                    float* affines) const {
    const int64_t channels = sizes.channels, width = channels / groups_;
    const auto count = static_cast<double>(sizes.pixels * width);
    const sdk::Tensor scale = call.operand(1);
    for (int64_t image = 0; image < sizes.images; ++image) {
      for (int64_t first = 0; first < channels; first += width) {
        const auto average = [&](auto term) {
          double sum = 0;
          for (int64_t chunk = 0; chunk < sizes.chunks; ++chunk) {
            const float* means = moments + (image * sizes.chunks + chunk) * 2 * channels + first;
            const auto pixels = static_cast<double>(sizes.chunk_pixels(chunk));
            for (int64_t i = 0; i < width; ++i) sum += term(pixels, means[i], means[channels + i]);
          }
          return sum / count;
        };
        const double mean = average([](double pixels, double own, double) { return pixels * own; });
        const double variance = average([&](double pixels, double own, double squares) {
          return squares + pixels * (own - mean) * (own - mean);
        });
        const double factor = 1 / std::sqrt(variance + epsilon_);
        float* affine = affines + image * 2 * channels;
        for (int64_t i = first; i < first + width; ++i) {
          affine[i] = static_cast<float>(mean);
          affine[channels + i] =
              static_cast<float>(scale ? factor * scale.data<float>()[i] : factor);
        }
      }
    }
  }

  void apply(const sdk::Call& call, const Sizes& sizes, float* affines) const {
    const int64_t channels = sizes.channels;
    const sdk::Tensor bias = call.operand(2);
    float zero = 0;
    const auto sweep = [&](int64_t image, int64_t pixel, int64_t count) {
      const int64_t start = (image * sizes.pixels + pixel) * channels;
      float* affine = affines + image * 2 * channels;
      const Plane planes[] = {{call.operand(0).data<float>() + start, channels, 1, Element::kF32},
                              {affine, 0, 1, Element::kF32},
                              {affine + channels, 0, 1, Element::kF32},
                              {bias ? bias.data() : &zero, 0, bias ? 1 : 0, Element::kF32},
                              {call.result().data<float>() + start, channels, 1, Element::kF32}};
      elementwise_.evaluate(kAffine, planes, count, channels);
    };
    for_ranges(
        call, sizes.images * sizes.pixels, 2 * channels,
        [&](int64_t begin, int64_t end, size_t) { for_runs(begin, end, sizes.pixels, sweep); });
  }

  const ReduceKernels& reduce_ = kernels<ReduceKernels>();
  const ElementwiseKernels& elementwise_ = kernels<ElementwiseKernels>();
  int64_t groups_;
  double epsilon_;
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const GroupNorm& op) {
  return std::make_unique<GroupNormKernel>(op);
}

}  // namespace oarlock::cpu
