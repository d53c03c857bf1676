// Writing kernels. oarlock/backend.h has the contract of each step.
#pragma once

#include <atomic>
#include <new>
#include <string>
#include <type_traits>
#include <utility>

#include "oarlock/sdk/ir.hpp"

namespace oarlock::sdk {

inline constexpr uint32_t kPitched = OAR_TAKES_PITCHED;
inline constexpr uint32_t kStrided = OAR_TAKES_STRIDED;
inline constexpr uint32_t kPacked = OAR_OPERAND_PACKED;
inline constexpr uint32_t kOverwritable = OAR_OPERAND_OVERWRITABLE;
inline constexpr uint32_t kOnHost = OAR_OPERAND_ON_HOST;

class KernelSetup {
 public:
  explicit KernelSetup(oar_kernel_setup* abi) : abi_(abi) {}

  Op op() const { return abi_->op; }
  Options options() const { return abi_->options; }
  void* backend_state() const { return abi_->backend_state; }
  // Each adds flags. An index past the last operand or result is ignored.
  void operand_takes(size_t index, uint32_t flags) {
    if (index < op().operands().size()) abi_->operand_flags[index] |= flags;
  }
  void result_takes(size_t index, uint32_t flags) {
    if (index < op().results().size()) abi_->result_flags[index] |= flags;
  }
  void set_synchronous() { abi_->flags |= OAR_KERNEL_SYNCHRONOUS; }

 private:
  oar_kernel_setup* abi_;
};

template <class Abi>
class Operands {
 public:
  explicit Operands(Abi* abi) : abi_(abi) {}
  Abi* abi() const { return abi_; }
  size_t operand_count() const { return abi_->operand_count; }
  // False if omitted or out of range.
  Tensor operand(size_t index) const {
    return index < operand_count() ? abi_->operands + index : nullptr;
  }

 protected:
  Abi* abi_;
};

class Preparation : public Operands<oar_preparation> {
 public:
  using Operands::Operands;

  size_t result_count() const { return abi_->result_count; }
  Tensor result(size_t index = 0) const { return abi_->results + index; }
  size_t thread_count() const { return abi_->thread_count; }

  // Makes what `Call::plan<Plan>()` gives back.
  template <class Plan>
  Plan& plan(Plan initial = {}) {
    static_assert(alignof(Plan) <= 16 && std::is_nothrow_move_constructible_v<Plan>);
    oar_release_fn destroy = nullptr;
    if constexpr (!std::is_trivially_destructible_v<Plan>) {
      destroy = [](void* plan) { static_cast<Plan*>(plan)->~Plan(); };
    }
    check(abi_->reserve(abi_, sizeof(Plan), destroy, &abi_->plan));
    return *new (abi_->plan) Plan(std::move(initial));
  }
  // An uninitialised table that lives as long as the plan.
  template <class T>
  std::span<T> table(size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    require(count <= PTRDIFF_MAX / sizeof(T), "a table of ", count, " entries is too large");
    void* memory = nullptr;
    check(abi_->reserve(abi_, count * sizeof(T), nullptr, &memory));
    return {static_cast<T*>(memory), count};
  }
  // For all threads together.
  void set_scratch(size_t bytes) { abi_->scratch_bytes = bytes; }
  void set_flops(double flops) { abi_->flops = flops; }
};

class Call : public Operands<const oar_call> {
 public:
  using Operands::Operands;

  size_t result_count() const { return abi_->result_count; }
  Tensor result(size_t index = 0) const { return abi_->results + index; }
  size_t thread_count() const { return abi_->thread_count; }
  void* stream() const { return abi_->stream; }
  template <class Plan>
  const Plan& plan() const {
    return *static_cast<const Plan*>(abi_->plan);
  }
  template <class T = std::byte>
  T* scratch() const {
    return static_cast<T*>(abi_->scratch);
  }

  // Calls `body(task, thread)` for each task below `count`. Throws the first error of any task.
  template <class Body>
  void parallel_for(size_t count, const Body& body) const {
    struct Job {
      const Body& body;
      std::atomic<oar_error*> error{nullptr};
    } job{body};
    const auto run_task = [](void* data, size_t task, size_t thread) {
      Job& shared = *static_cast<Job*>(data);
      oar_error* none = nullptr;
      oar_error* error = guard([&] { shared.body(task, thread); });
      if (error && !shared.error.compare_exchange_strong(none, error))
        host->base->error_free(error);
    };
    abi_->parallel_for(abi_, count, run_task, &job);
    check(job.error.load());
  }
  void throw_if_cancelled() const {
    if (abi_->is_cancelled(abi_)) raise(OAR_ERROR_CANCELLED, "the run was cancelled");
  }

  Tensor allocate_result(size_t index, DType dtype, const Dims& dims) const {
    const oar_tensor* tensor = nullptr;
    check(abi_->allocate_result(abi_, index, to_abi(dtype), to_abi(Ints(dims)), &tensor));
    return tensor;
  }
  void set_result(size_t index, const Variable& variable) const {
    check(abi_->set_result(abi_, index, variable.abi()));
  }
  // Also the way to reach a list.
  Variable keep_operand(size_t index) const {
    oar_variable* variable = nullptr;
    check(abi_->keep_operand(abi_, index, &variable));
    return Variable::adopt(variable);
  }
  std::vector<Variable> run_region(size_t region, std::span<const Variable> arguments,
                                   size_t result_count) const {
    std::vector<Variable> results(result_count);
    check(abi_->run_region(abi_, region, Variable::abi_array(arguments), arguments.size(),
                           reinterpret_cast<oar_variable**>(results.data()), result_count));
    return results;
  }
};

class AliasQuery : public Operands<oar_alias_query> {
 public:
  using Operands::Operands;

  Tensor result() const { return abi_->result; }
  // For `embed`: the index of the operand in question.
  size_t embedded_operand() const { return abi_->operand; }
  // Returns true, so that `view` and `embed` can end in `return query.offer(...)`.
  bool offer(Ints strides, int64_t offset = 0) {
    for (size_t axis = 0; axis < strides.size(); ++axis) abi_->strides[axis] = strides[axis];
    abi_->offset = offset;
    return true;
  }
};

// The state of one operation's kernel. Its constructor is the `create` step.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void prepare(Preparation& /*preparation*/) const {}
  virtual void run(const Call& call) const = 0;
  virtual bool view(AliasQuery& /*query*/) const { return false; }
  virtual bool embed(AliasQuery& /*query*/) const { return false; }

  // Names the variant in placement reports and profiles.
  std::string label;
};

}  // namespace oarlock::sdk
