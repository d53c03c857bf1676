// What follows a layer's sums, while they are still in registers.
#pragma once

#include "device/layer.hpp"
#include "device/scalars.hpp"

namespace oarlock::gpu {

// For some neighbouring channels. No load waits for another.
template <int kLanes>
class Finisher {
 public:
  using Values = Vector<float, kLanes>;

  GPU_DEVICE Finisher(const Epilogue& epilogue, int channel)
      : epilogue_(epilogue),
        channel_(channel),
        bias_(load_or(epilogue.bias, 0)),
        slope_(load_or(epilogue.slope, 0)),
        scale_(load_or(epilogue.scale, 1)),
        shift_(load_or(epilogue.shift, 0)) {}

  GPU_DEVICE Values operator()(const Pixel& pixel, Values sums) const {
    Values residual{}, gate = repeated<float, kLanes>(1);
    if (epilogue_.residual) residual = load_floats<kLanes>(residual_of(pixel));
    if (const Gate& gates = epilogue_.gate; gates.data) {
      gate = load_floats<kLanes>(gates.data + pixel.image * gates.image_stride + channel_);
    }
    sums = (sums + bias_) * gate;
    if (!epilogue_.residual_last) sums = sums + residual;
    sums = activated(epilogue_.activation, sums, slope_) * scale_ + shift_;
    return epilogue_.residual_last ? sums + residual : sums;
  }

 private:
  GPU_DEVICE Values load_or(PerChannel values, float absent) const {
    return each_lane<float, kLanes>([&](int lane) {
      return values.data ? values.data[(channel_ + lane) * values.stride] : absent;
    });
  }

  GPU_DEVICE const float* residual_of(Pixel pixel) const {
    GPU_UNROLL
    for (int axis = 0; axis < kSpatialAxes; ++axis) {
      pixel.place[axis] >>= epilogue_.repeat_bits[axis];
    }
    return epilogue_.residual + epilogue_.residual_strides.offset(pixel, channel_);
  }

  const Epilogue& epilogue_;
  int channel_;
  Values bias_, slope_, scale_, shift_;
};

}  // namespace oarlock::gpu
