#include "micro/epilogue.hpp"

#include "micro/epilogue_in_registers.hpp"

namespace oarlock::cpu {
namespace {

template <class Activate>
void finish_with(const Epilogue epilogue, float* const* pixels, const float* const* residuals,
                 int64_t count, int64_t first, int64_t last, Activate activate) {
  for (int64_t pixel = 0; pixel < count; ++pixel) {
    float* const values = pixels[pixel];
    for (int64_t channel = first; channel < last; channel += kLanes) {
      const int64_t lanes = std::min<int64_t>(kLanes, last - channel);
      const auto at = [&](const float* from) OARLOCK_INLINE {
        return lanes == kLanes ? load(from + channel) : load_first(from + channel, lanes);
      };
      Vec x = at(values);
      if (epilogue.residual == Residual::kBeforeActivation) x = x + at(residuals[pixel]);
      x = activate(x, at);
      if (epilogue.scales) x = x * at(epilogue.scales);
      if (epilogue.shifts) x = x + at(epilogue.shifts);
      if (epilogue.residual == Residual::kLast) x = x + at(residuals[pixel]);
      lanes == kLanes ? store(x, values + channel) : store_first(x, values + channel, lanes);
    }
  }
}

void finish(const Epilogue& epilogue, float* const* pixels, const float* const* residuals,
            int64_t count, int64_t first, int64_t last) {
  const auto with = [&](auto activate) {
    finish_with(epilogue, pixels, residuals, count, first, last, activate);
  };
  switch (epilogue.activation) {
    case Activation::kNone:
    case Activation::kClamp:
    case Activation::kHardSwish:
      return with([epilogue](Vec x, auto) OARLOCK_INLINE {
        Vec one[] = {x};
        activate_in_registers(epilogue, one);
        return one[0];
      });
    case Activation::kHardSigmoid:
      return with([epilogue](Vec x, auto) OARLOCK_INLINE {
        return hard_sigmoid_of(x, splat(epilogue.slope), splat(epilogue.offset));
      });
    case Activation::kSigmoid:
      return with([](Vec x, auto) OARLOCK_INLINE { return sigmoid_of(x); });
    case Activation::kSilu:
      return with([](Vec x, auto) OARLOCK_INLINE { return silu_of(x); });
    case Activation::kTanh:
      return with([](Vec x, auto) OARLOCK_INLINE { return tanh_of(x); });
    case Activation::kGelu:
      return with([](Vec x, auto) OARLOCK_INLINE { return gelu_of(x); });
    case Activation::kGeluTanh:
      return with([](Vec x, auto) OARLOCK_INLINE { return gelu_tanh_of(x); });
    case Activation::kPrelu:
      return with([slopes = epilogue.slopes](Vec x, auto at)
                      OARLOCK_INLINE { return prelu_of(x, at(slopes)); });
  }
}

}  // namespace

template <>
const EpilogueKernels& kernels_for<EpilogueKernels, kIsa>() {
  static constexpr EpilogueKernels kTable{finish};
  return kTable;
}

}  // namespace oarlock::cpu
