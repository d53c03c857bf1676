// tensor.rnn.
#pragma once

#include <memory>

#include "drivers/weight_memory.hpp"
#include "oarlock/sdk/kernel.hpp"

namespace oarlock::cpu {

struct Rnn {
  // Dense. Without data, they are read from the operand in each run.
  struct Weights {
    const float* data = nullptr;
    int64_t rows = 0;
    int64_t columns = 0;
  };

  std::string_view cell;
  bool reverse;
  Weights weights[2];  // For the input and for the state.
};

std::unique_ptr<sdk::Kernel> make_kernel(const Rnn& op, conv::WeightPool& pool);

}  // namespace oarlock::cpu
