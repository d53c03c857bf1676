// The functions of single elements that kernels can be told to apply.
#pragma once

#include <cstdint>

namespace oarlock::gpu {

// clang-format off
enum class Opcode : uint8_t {
  // Activations, which epilogues take too.
  kIdentity, kRelu, kClamp, kHardSigmoid, kHardSwish, kSigmoid, kSilu, kTanh, kGelu, kGeluTanh,
  kPrelu,
  // Of any numbers.
  kAdd, kSub, kMul, kMin, kMax, kDiv, kFloorDiv, kMod, kPow, kEqual, kLess, kLessEqual, kSelect,
  kAbs, kNeg, kSign, kAnd, kOr, kXor, kNot, kIsZero, kIsNonzero,
  // Of floats.
  kAtan2, kFloor, kCeil, kRound, kTrunc, kSqrt, kExp, kExpm1, kLog, kLog1p, kSin, kCos, kTan,
  kAsin, kAcos, kAtan, kErf,
};
// clang-format on

inline constexpr Opcode kLastActivation = Opcode::kPrelu;

struct Activation {
  Opcode opcode = Opcode::kIdentity;
  // The bounds of `clamp`, or the slope and the offset of `hard_sigmoid`.
  float parameters[2] = {};
};

}  // namespace oarlock::gpu
