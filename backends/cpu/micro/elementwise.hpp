// Runs a straight-line formula of elementwise steps, a few hundred elements at a time, so that the
// values between steps never leave the first-level cache.
#pragma once

#include <cstdint>

namespace oarlock::cpu {

// Every value inside a formula is a float; truth is 1 and falsehood 0.
enum class Opcode : uint8_t {
  kCopy,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMin,
  kMax,
  kMulAdd,
  kEqual,
  kLess,
  kLessEqual,
  kNonzero,
  kNot,
  kXor,
  kSelect,
  kAbs,
  kNeg,
  kSign,
  kFloor,
  kCeil,
  kRound,
  kTrunc,
  kSqrt,
  kExp,
  kLog,
  kLog1p,
  kTanh,
  kErf,
  kRelu,
  kSigmoid,
  kSilu,
  kHardSwish,
  kClamp,
  kHardSigmoid,
  kGelu,
  kGeluTanh,
  kPrelu,
  kCall,  // `function`, one element at a time.
};

struct Step {
  Opcode opcode = Opcode::kCopy;
  // Values are numbered: the formula's inputs first, then the result of each step.
  uint8_t operands[3] = {};
  float parameters[2] = {};  // The bounds of kClamp; the slope and offset of kHardSigmoid.
  float (*function)(float, float) = nullptr;
};

struct Formula {
  static constexpr int kMaxInputs = 8;
  static constexpr int kMaxSteps = 16;

  int input_count = 0;
  int step_count = 0;
  Step steps[kMaxSteps];  // The last gives the output.
};

// How an operand is stored. An output is kF32 or, for truth values, kU8.
enum class Element : uint8_t { kF32, kU8, kI32, kI64 };

// Strides count elements, and are 0 along an axis that is broadcast.
struct Plane {
  void* data;
  int64_t row_stride;
  int64_t column_stride;
  Element element;
};

struct ElementwiseKernels {
  // `planes` holds the inputs, then the output, which may be the very memory of an input.
  void (*evaluate)(const Formula& formula, const Plane* planes, int64_t rows, int64_t columns);
};

}  // namespace oarlock::cpu
