// Calling one operation's shape rule and kernel with real shapes.
#pragma once

#include "exec/backend.hpp"
#include "exec/pool.hpp"
#include "exec/team.hpp"

namespace oarlock::exec {

// Fills in `results` as dense tensors without data. Their layouts live in `pool`.
void infer_results(const Operation& op, std::span<const oar_tensor> operands,
                   std::span<oar_tensor> results, Pool& pool);
void make_dense(oar_tensor& tensor, DType dtype, Ints shape, Pool& pool);
bool all_are_empty(std::span<const oar_tensor> results);

struct Prepared {
  void* plan = nullptr;
  size_t scratch_bytes = 0;
  double flops = 0;
};

Prepared prepare(const Kernel& kernel, std::span<const oar_tensor> operands,
                 std::span<const oar_tensor> results, size_t thread_count, Pool& pool);

// The services that a running kernel gets. A run overrides those that need more than the operation.
class KernelCall : public oar_call {
 public:
  // Without a team the kernel gets one thread.
  KernelCall(const Operation& op, const Kernel& kernel, std::span<const oar_tensor> operands,
             std::span<const oar_tensor> results, Team* team);
  virtual ~KernelCall() = default;

  // Where a kernel that makes its own results puts them; otherwise empty.
  std::span<Variable> made;
  void run(const Prepared& prepared, void* scratch_memory);

 protected:
  virtual bool cancellation_is_asked() const { return false; }
  virtual Variable new_result(DType dtype, Ints shape) const {
    return kernel_.backend.new_tensor(dtype, shape);
  }
  // The variable that an operand is, if it is one.
  virtual Variable variable_of(size_t operand) const { return op_.operands[operand]->constant; }
  virtual std::vector<Variable> call_region(size_t /*region*/,
                                            std::span<oar_variable* const> /*arguments*/) const {
    unsupported("its regions cannot run here");
  }

 private:
  static const KernelCall& of(const oar_call* call) {
    return *static_cast<const KernelCall*>(call);
  }
  const Variable& accept_result(size_t index, Variable variable) const;
  Variable kept_operand(size_t index) const;

  const Operation& op_;
  const Kernel& kernel_;
  Team* team_;
};

// Prepares and runs a host kernel at once, on one thread.
void run_now(KernelCall& call, const Kernel& kernel, Pool& pool);
// Runs an operation whose operands are constants.
std::vector<Variable> evaluate(const Operation& op, const Backends& backends);

}  // namespace oarlock::exec
