// A reference kernel is one function, a loop, that reads its operands and writes its results.
// All tensors are dense, and their shapes have passed the operator's rule.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::reference {

using namespace sdk;

// What a loop sees of one call.
class Frame {
 public:
  Frame(Op op, const Call& call, const oar_tensor* operands, const oar_tensor* results,
        void* scratch)
      : op_(op), call_(call), operands_(operands), results_(results), scratch_(scratch) {}

  Op op() const { return op_; }
  const Call& call() const { return call_; }
  // False if omitted.
  Tensor operand(size_t index) const {
    return index < call_.operand_count() ? operands_ + index : nullptr;
  }
  Tensor result(size_t index = 0) const { return results_ + index; }
  // The operand's own dtype, where `operand` gives a widened copy.
  DType stored_dtype(size_t index) const { return call_.operand(index).dtype(); }

  // Null if omitted.
  template <class T>
  const T* in(size_t index) const {
    return operand(index) ? operand(index).data<T>() : nullptr;
  }
  template <class T>
  T* out(size_t index = 0) const {
    return result(index).data<T>();
  }
  template <class T>
  T* scratch() const {
    return static_cast<T*>(scratch_);
  }

  // Calls `body(first, end)` on parts of [0, count), of `grain` items each, from several threads.
  void parallel(int64_t count, int64_t grain,
                const std::function<void(int64_t, int64_t)>& body) const;

 private:
  Op op_;
  const Call& call_;
  const oar_tensor* operands_;
  const oar_tensor* results_;
  void* scratch_;
};

using Loop = void (*)(const Frame&);

// Arithmetic happens in few dtypes. Around the loop, 16-bit floats are widened to f32, bool and
// narrow integers to i32, and u32 to i64. The first operand picks the loop.
struct Loops {
  Loop f32 = nullptr;
  Loop f64 = nullptr;
  Loop i32 = nullptr;
  Loop i64 = nullptr;
  size_t scratch_per_result_element = 0;
  Loop u64 = nullptr;
};

// Whether every operand and result has a dtype that `convert` knows.
bool has_convertible_dtypes(Op op);

class Kernels {
 public:
  explicit Kernels(Registrar& registrar) : registrar_(registrar) {}

  // For `tensor.<name>`. The loop gets operands of any dtype as they are.
  void add(const char* name, Loop loop, bool (*accepts)(Op) = nullptr);
  void add_builtin(const char* name, Loop loop);
  void add_arithmetic(const char* name, const Loops& loops);

 private:
  Registrar& registrar_;
};

void add_binary(Kernels& kernels);
void add_unary(Kernels& kernels);
void add_movement(Kernels& kernels);
void add_indexing(Kernels& kernels);
void add_reductions(Kernels& kernels);
void add_normalisation(Kernels& kernels);
void add_matrices(Kernels& kernels);
void add_recurrent(Kernels& kernels);
void add_convolution(Kernels& kernels);
void add_pooling(Kernels& kernels);
void add_sampling(Kernels& kernels);
void add_control_flow(Kernels& kernels);

}  // namespace oarlock::reference
