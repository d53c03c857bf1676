// The simulated chip: its instructions, and the blob that holds a compiled subgraph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sim {

enum class Opcode : int32_t {
  kCopy,
  kNarrow,       // Rounds `a` to `b` significant bits, as the matrix unit needs.
  kMultiplyAdd,  // out += a * b. Loops over which `out` does not move make sums.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMinimum,
  kMaximum,
  kSquareRoot,
  kSigmoid,
  kRoundTiesEven,
  kRoundTiesAway,
};

constexpr size_t kMaxLoops = 12;

// The banks of memory that a program sees. Its inputs and then its outputs follow these two.
enum Bank : int32_t { kWeights, kScratch, kFirstInput };

// In floats.
struct Access {
  int64_t bank;
  int64_t offset;
  int64_t strides[kMaxLoops];
};

// A nest of loops around `out = f(a, b)`.
struct Instruction {
  Opcode opcode;
  int32_t loop_count;
  int64_t sizes[kMaxLoops];
  Access out, a, b;
};

// A blob is this, the instructions, and the weights.
struct BlobHeader {
  uint64_t instruction_count;
  uint64_t scratch_floats;
};

// The chip at work. It finds the weights in the blob; `banks` has the others.
void execute(const std::byte* blob, std::span<float*> banks);

}  // namespace sim
