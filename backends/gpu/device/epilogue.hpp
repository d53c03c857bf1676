// What follows a layer's sums, while they are still in registers.
#pragma once

#include "device/layer.hpp"
#include "device/scalars.hpp"

namespace oarlock::gpu {

template <int kLanes>
GPU_DEVICE Vector<float, kLanes> load_or(PerChannel values, int channel, float absent) {
  if (!values.data) return repeated<float, kLanes>(absent);
  if (values.stride == 0) return repeated<float, kLanes>(*values.data);
  return load_floats<kLanes>(values.data + channel);
}

// Takes the sums of neighbouring channels of one pixel.
template <int kLanes>
GPU_DEVICE Vector<float, kLanes> finished(const Epilogue& epilogue, const Pixel& pixel, int channel,
                                          Vector<float, kLanes> sums) {
  // All loads come first, so that they wait together.
  Vector<float, kLanes> residual{}, gate = repeated<float, kLanes>(1);
  if (epilogue.residual) {
    Pixel source = pixel;
    GPU_UNROLL
    for (int axis = 0; axis < kSpatialAxes; ++axis) {
      source.place[axis] >>= epilogue.repeat_bits[axis];
    }
    residual =
        load_floats<kLanes>(epilogue.residual + epilogue.residual_strides.offset(source, channel));
  }
  if (epilogue.gate.data) {
    gate = load_floats<kLanes>(epilogue.gate.data + pixel.image * epilogue.gate.image_stride +
                               channel);
  }
  const auto bias = load_or<kLanes>(epilogue.bias, channel, 0);
  const auto slope = load_or<kLanes>(epilogue.slope, channel, 0);
  const auto scale = load_or<kLanes>(epilogue.scale, channel, 1);
  const auto shift = load_or<kLanes>(epilogue.shift, channel, 0);

  sums = (sums + bias) * gate;
  if (!epilogue.residual_last) sums = sums + residual;
  sums = activated(epilogue.activation, sums, slope) * scale + shift;
  return epilogue.residual_last ? sums + residual : sums;
}

}  // namespace oarlock::gpu
