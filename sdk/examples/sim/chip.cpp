#include "chip.hpp"

#include <cmath>

namespace sim {
namespace {

float narrowed(float value, float bits) {
  int exponent = 0;
  const int kept = static_cast<int>(bits);
  const float fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, kept)), exponent - kept);
}

float apply(Opcode opcode, const float* out, float a, float b) {
  switch (opcode) {
    case Opcode::kCopy:
      return a;
    case Opcode::kNarrow:
      return narrowed(a, b);
    case Opcode::kMultiplyAdd:
      return *out + a * b;
    case Opcode::kAdd:
      return a + b;
    case Opcode::kSubtract:
      return a - b;
    case Opcode::kMultiply:
      return a * b;
    case Opcode::kDivide:
      return a / b;
    case Opcode::kMinimum:
      return a < b || std::isnan(a) ? a : b;
    case Opcode::kMaximum:
      return a > b || std::isnan(a) ? a : b;
    case Opcode::kSquareRoot:
      return std::sqrt(a);
    case Opcode::kSigmoid:
      return 1 / (1 + std::exp(-a));
    case Opcode::kRoundTiesEven:
      return std::nearbyint(a);
    case Opcode::kRoundTiesAway:
      return std::round(a);
  }
  return NAN;
}

void run_loop(const Instruction& step, int32_t loop, float* out, const float* a, const float* b) {
  const int64_t size = step.sizes[loop], out_stride = step.out.strides[loop];
  const int64_t a_stride = step.a.strides[loop], b_stride = step.b.strides[loop];
  if (loop + 1 < step.loop_count) {
    for (int64_t i = 0; i < size; ++i) {
      run_loop(step, loop + 1, out + i * out_stride, a + i * a_stride, b + i * b_stride);
    }
  } else if (step.opcode == Opcode::kMultiplyAdd && out_stride == 0) {
    float sum = 0;
    for (int64_t i = 0; i < size; ++i) sum += a[i * a_stride] * b[i * b_stride];
    *out += sum;
  } else {
    for (int64_t i = 0; i < size; ++i) {
      float* const cell = out + i * out_stride;
      *cell = apply(step.opcode, cell, a[i * a_stride], b[i * b_stride]);
    }
  }
}

}  // namespace

void execute(const std::byte* blob, std::span<float*> banks) {
  const auto* header = reinterpret_cast<const BlobHeader*>(blob);
  const std::span steps(reinterpret_cast<const Instruction*>(header + 1),
                        header->instruction_count);
  banks[kWeights] = const_cast<float*>(reinterpret_cast<const float*>(steps.data() + steps.size()));
  const auto start = [&](const Access& access) { return banks[access.bank] + access.offset; };
  for (const Instruction& step : steps) {
    run_loop(step, 0, start(step.out), start(step.a), start(step.b));
  }
}

}  // namespace sim
