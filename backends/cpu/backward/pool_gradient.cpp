// tensor.pool_gradient. Windows overlap, so a task has an image, or a band of its channels, to
// itself.
#include "backward/registration.hpp"

#include "drivers/tasks.hpp"
#include "drivers/volume.hpp"
#include "general/pool_attrs.hpp"
#include "general/registration.hpp"
#include "micro/backward.hpp"
#include "micro/isa.hpp"

namespace oarlock::cpu {
namespace {

constexpr int64_t kBandChannels = 64;

class PoolGradient : public sdk::Kernel {
 public:
  explicit PoolGradient(sdk::KernelSetup& setup)
      : pool_(read_pool(setup.op())),
        spread_(pool_.kind == "max" ? kernels<BackwardKernels>().spread_max
                                    : kernels<BackwardKernels>().spread_mean) {}

  void prepare(sdk::Preparation& preparation) const override {
    const Volume x(preparation.operand(0)), y(preparation.operand(1));
    Plan& plan = preparation.plan<Plan>();
    if (preparation.result().count() == 0) return;
    for (int axis = 0; axis < Volume::kAxes; ++axis) {
      const std::span spans = preparation.table<PoolSpan>(y.sizes[axis]);
      const int own = axis - x.first_axis;
      if (own < 0) {
        spans[0] = {0, 1, 1};
      } else {
        cover_windows(pool_, own, x.sizes[axis], spans);
      }
      plan.spans[axis] = spans.data();
      plan.tap_steps[axis] =
          own < 0 ? 0 : std::min(pool_.dilations[own], x.sizes[axis]) * x.strides[axis];
    }
  }

  void run(const sdk::Call& call) const override {
    const Volume x(call.operand(0));
    const bool has_enough_images = x.batch >= static_cast<int64_t>(call.thread_count());
    const int64_t width = has_enough_images ? x.channels : kBandChannels;
    const int64_t bands = ceil_div(x.channels, width);
    for_ranges(call, x.batch * bands, 4 * x.image_stride / bands,
               [&](int64_t begin, int64_t end, size_t) {
                 for (int64_t item = begin; item < end; ++item)
                   spread_band(call, item / bands, item % bands * width, width);
               });
  }

 private:
  struct Plan {
    const PoolSpan* spans[Volume::kAxes];
    int64_t tap_steps[Volume::kAxes];
  };

  void spread_band(const sdk::Call& call, int64_t image, int64_t channel, int64_t width) const {
    const Volume x(call.operand(0)), y(call.operand(1));
    const Plan& plan = call.plan<Plan>();
    const int64_t channels = std::min(width, x.channels - channel);
    const int64_t first = image * x.image_stride + channel;
    float* const gradient = call.result().data<float>();
    const int64_t run = channels == x.channels ? x.image_stride : channels;
    for (int64_t at = 0; at < x.image_stride; at += std::max(run, x.channels))
      std::fill_n(gradient + first + at, run, 0.0f);
    for (int64_t row = 0; row < y.sizes[0] * y.sizes[1]; ++row) {
      const PoolSpan planes = plan.spans[0][row / y.sizes[1]],
                     rows = plan.spans[1][row % y.sizes[1]];
      const int64_t corner = first + planes.first * x.strides[0] + rows.first * x.strides[1];
      spread_({.x = call.operand(0).data<float>() + corner,
               .planes = planes.count,
               .plane_step = plan.tap_steps[0],
               .rows = rows.count,
               .row_step = plan.tap_steps[1],
               .divisor = planes.divisor * rows.divisor,
               .spans = plan.spans[2],
               .outputs = y.sizes[2],
               .pixel_stride = x.strides[2],
               .tap_step = plan.tap_steps[2],
               .channels = channels,
               .y = call.operand(1).data<float>() + image * y.image_stride + row * y.strides[1] +
                    channel,
               .y_stride = y.strides[2]},
              gradient + corner);
    }
  }

  Pool pool_;
  void (*spread_)(const PoolRow&, float*);
};

}  // namespace

void add_pool_gradient(sdk::Registrar& registrar) {
  registrar.add_kernel("cpu", "tensor.pool_gradient", create_for_f32<PoolGradient>);
}

}  // namespace oarlock::cpu
