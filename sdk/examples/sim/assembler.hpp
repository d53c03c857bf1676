// Lays out the chip's memory, and collects instructions into a blob.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "chip.hpp"
#include "oarlock/sdk/tensor.hpp"

namespace sim {

using oarlock::Ints;
using oarlock::sdk::Dims;

// A view of a bank. Its axes are the loops of the instruction that it is given to.
struct Array {
  int64_t bank;
  int64_t offset;
  Dims dims;
  Dims strides;
  std::shared_ptr<void> lease;  // Scratch memory is reused once no array holds it.

  static Array dense(int64_t bank, Ints dims, int64_t offset = 0);
  // The same start, walked another way.
  Array walked(const Dims& new_dims, const Dims& new_strides) const;
  Array broadcast(Ints to) const;
};

// Must outlive its arrays.
class Assembler {
 public:
  Array weights(oarlock::sdk::Tensor elements);
  Array number(float value);
  Array scratch(Ints dims);

  // `a` and `b` broadcast to `out`.
  void emit(Opcode opcode, const Array& out, const Array& a, const Array& b);
  void copy(const Array& out, const Array& a) { emit(Opcode::kCopy, out, a, a); }

  std::string blob() const;

 private:
  std::vector<Instruction> instructions_;
  std::vector<float> weights_;
  int64_t scratch_floats_ = 0;
  std::multimap<int64_t, int64_t> free_scratch_;  // From sizes to offsets.
};

}  // namespace sim
