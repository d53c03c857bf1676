#include "kernels.hpp"

#include <algorithm>

#include "convert.hpp"

namespace oarlock::reference {
namespace {

constexpr const char* kBackend = "reference";

class PlainKernel final : public Kernel {
 public:
  PlainKernel(Op op, Loop loop) : op_(op), loop_(loop) {}

  void run(const Call& call) const override {
    loop_(Frame(op_, call, call.abi()->operands, call.abi()->results, nullptr));
  }

 private:
  Op op_;
  Loop loop_;
};

DType widened(DType dtype) {
  if (dtype == DType::kU32) return DType::kI64;
  if (size_of(dtype) >= 4) return dtype;
  return is_float(dtype) ? DType::kF32 : DType::kI32;
}

size_t scratch_for(Tensor tensor, size_t element_size) {
  size_t bytes = 0;
  // The bound leaves room to add up the scratch of every tensor of a call.
  require(!__builtin_mul_overflow(tensor.count(), element_size, &bytes) && bytes < SIZE_MAX / 64,
          tensor, " is too large");
  return (bytes + 63) / 64 * 64;
}

size_t widened_copy_bytes(Tensor tensor) {
  if (!tensor || widened(tensor.dtype()) == tensor.dtype()) return 0;
  return scratch_for(tensor, size_of(widened(tensor.dtype())));
}

class WideningKernel final : public Kernel {
 public:
  WideningKernel(Op op, Loop loop, size_t scratch_per_element)
      : op_(op), loop_(loop), scratch_per_element_(scratch_per_element) {}

  void prepare(Preparation& preparation) const override {
    size_t bytes = scratch_for(preparation.result(), scratch_per_element_);
    for (size_t i = 0; i < preparation.operand_count(); ++i) {
      bytes += widened_copy_bytes(preparation.operand(i));
    }
    for (size_t i = 0; i < preparation.result_count(); ++i) {
      bytes += widened_copy_bytes(preparation.result(i));
    }
    preparation.set_scratch(bytes);
  }

  void run(const Call& call) const override {
    std::byte* scratch = call.scratch();
    const auto stand_ins = [&](const oar_tensor* tensors, size_t count) {
      std::vector<oar_tensor> copies(tensors, tensors + count);
      for (oar_tensor& copy : copies) {
        if (const size_t bytes = widened_copy_bytes(&copy)) {
          copy.dtype = to_abi(widened(from_abi(copy.dtype)));
          copy.data = std::exchange(scratch, scratch + bytes);
        }
      }
      return copies;
    };
    const auto operands = stand_ins(call.abi()->operands, call.operand_count());
    const auto results = stand_ins(call.abi()->results, call.result_count());
    for (size_t i = 0; i < operands.size(); ++i) {
      if (widened_copy_bytes(call.operand(i)) > 0) convert(call.operand(i), &operands[i]);
    }
    loop_(Frame(op_, call, operands.data(), results.data(), scratch));
    for (size_t i = 0; i < results.size(); ++i) {
      if (widened_copy_bytes(call.result(i)) > 0) convert(&results[i], call.result(i));
    }
  }

 private:
  Op op_;
  Loop loop_;
  size_t scratch_per_element_;
};

}  // namespace

bool has_convertible_dtypes(Op op) {
  const auto fits = [](Value value) { return !value || is_convertible(value.dtype()); };
  return std::ranges::all_of(op.operands(), fits) && std::ranges::all_of(op.results(), fits);
}

void Frame::parallel(int64_t count, int64_t grain,
                     const std::function<void(int64_t, int64_t)>& body) const {
  call_.parallel_for((count + grain - 1) / grain, [&](size_t task, size_t /*thread*/) {
    call_.throw_if_cancelled();
    const int64_t first = static_cast<int64_t>(task) * grain;
    body(first, std::min(first + grain, count));
  });
}

void Kernels::add(const char* name, Loop loop, bool (*accepts)(Op)) {
  registrar_.add_kernel(kBackend, cat("tensor.", name), [loop, accepts](KernelSetup& setup) {
    const Op op = setup.op();
    return !accepts || accepts(op) ? std::make_unique<PlainKernel>(op, loop) : nullptr;
  });
}

void Kernels::add_builtin(const char* name, Loop loop) {
  registrar_.add_kernel(kBackend, cat("builtin.", name), [loop](KernelSetup& setup) {
    return std::make_unique<PlainKernel>(setup.op(), loop);
  });
}

void Kernels::add_arithmetic(const char* name, const Loops& loops) {
  registrar_.add_kernel(kBackend, cat("tensor.", name), [loops](KernelSetup& setup) {
    const Op op = setup.op();
    const DType dtype = widened(op.operand(0).dtype());
    const Loop loop = dtype == DType::kF32   ? loops.f32
                      : dtype == DType::kF64 ? loops.f64
                      : dtype == DType::kI32 ? loops.i32
                      : dtype == DType::kU64 ? loops.u64
                                             : loops.i64;
    return loop && has_convertible_dtypes(op)
               ? std::make_unique<WideningKernel>(op, loop, loops.scratch_per_result_element)
               : nullptr;
  });
}

}  // namespace oarlock::reference
