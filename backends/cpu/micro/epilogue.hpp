// What a convolution or a matrix product does to each sum before it is stored.
#pragma once

#include <cstdint>

namespace oarlock::cpu {

enum class Activation : uint8_t {
  kNone,
  kClamp,        // clamp(x, low, high)
  kHardSwish,    // x * clamp(slope * x + offset, low, high) + shift, which can hold any scale
  kHardSigmoid,  // clamp(slope * x + offset, 0, 1)
  kSigmoid,
  kSilu,
  kTanh,
  kGelu,
  kGeluTanh,
  kPrelu,
};

enum class Residual : uint8_t { kNone, kBeforeActivation, kLast };

// In order: residual, activation, scale and shift, residual.
struct Epilogue {
  Activation activation = Activation::kNone;
  Residual residual = Residual::kNone;
  float low = 0;
  float high = 1;
  float slope = 1.0f / 6;
  float offset = 0.5f;
  float shift = 0;
  // One value for each channel, or null.
  const float* slopes = nullptr;
  const float* scales = nullptr;
  const float* shifts = nullptr;

  bool is_empty() const {
    return activation == Activation::kNone && residual == Residual::kNone && !scales && !shifts;
  }
  // The rest would bloat every tile, so they take a second pass over it while it is in L1.
  bool fits_in_registers() const {
    return activation <= Activation::kHardSwish && !scales && !shifts;
  }
};

struct EpilogueKernels {
  // Applies the epilogue in place to channels [first, last) of each pixel.
  void (*finish)(const Epilogue& epilogue, float* const* pixels, const float* const* residuals,
                 int64_t count, int64_t first, int64_t last);
};

}  // namespace oarlock::cpu
