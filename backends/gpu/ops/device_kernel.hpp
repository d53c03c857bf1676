// The base of the host's side of every kernel. It turns shapes into a launch's arguments on each
// run, when the addresses and so their alignment are known.
#pragma once

#include "ops/tensors.hpp"
#include "runtime/host.hpp"

namespace oarlock::gpu {

// The tensors of a preparation or of a call.
class Frame {
 public:
  template <class Abi>
  Frame(const sdk::Operands<Abi>& step)
      : operands_(step.abi()->operands, step.abi()->operand_count), results_(step.abi()->results) {}

  // False if omitted.
  sdk::Tensor operand(size_t index) const {
    return index < operands_.size() ? &operands_[index] : nullptr;
  }
  sdk::Tensor result(size_t index = 0) const { return results_ + index; }

 private:
  std::span<const oar_tensor> operands_;
  const oar_tensor* results_;
};

class DeviceKernel : public sdk::Kernel {
 public:
  // Refuses what 32-bit offsets cannot reach.
  void prepare(sdk::Preparation& preparation) const final {
    for (size_t i = 0; i < preparation.operand_count(); ++i) check_reach(preparation.operand(i));
    for (size_t i = 0; i < preparation.result_count(); ++i) check_reach(preparation.result(i));
    reserve(preparation);
  }

 protected:
  // For scratch, flops and further checks.
  virtual void reserve(sdk::Preparation& /*preparation*/) const {}
};

inline int multiprocessors_of(const sdk::KernelSetup& setup) {
  return properties_of(device_of(setup)).multiprocessors;
}

}  // namespace oarlock::gpu
