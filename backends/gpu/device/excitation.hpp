// The gate of a squeeze-and-excitation block: a mean over pixels, and two small layers.
#pragma once

#include "device/layout.hpp"
#include "device/opcode.hpp"

namespace oarlock::gpu {

// The first layer is linear, so each block applies it to its own part of the channels and pixels.
// A second launch adds up the parts and applies the rest.
struct Excitation {
  static constexpr int kSlice = 32;  // Channels to a block.
  static constexpr int kMaxHidden = kTeamBlockThreads;

  struct Dense {
    const float* weights = nullptr;  // [inputs, outputs]
    const float* bias = nullptr;
    int outputs = 0;
    Activation activation;
  };

  const float* x = nullptr;
  int images = 0, pixels = 0, channels = 0, pitch = 0;
  int pixel_splits = 1;
  float* parts = nullptr;  // [images, parts_per_image(), hidden.outputs]
  Dense hidden, gate;
  float shift = 0;
  float* y = nullptr;

  GPU_HOST_DEVICE int slices() const { return (channels + kSlice - 1) / kSlice; }
  GPU_HOST_DEVICE int parts_per_image() const { return slices() * pixel_splits; }
};

void launch_excitation(Stream& stream, const Excitation& excitation);

}  // namespace oarlock::gpu
