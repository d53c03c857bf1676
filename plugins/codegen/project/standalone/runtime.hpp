// What a generated model is made of: tensors at planned places, and kernels prepared for them.
#pragma once

#include <cmath>
#include <cstddef>
#include <forward_list>
#include <functional>
#include <initializer_list>
#include <memory>
#include <vector>

#include "oarlock/sdk/kernel.hpp"

namespace oarlock::standalone {

using sdk::Kernel;
using IntList = std::initializer_list<int64_t>;

// Lies at an offset from a base that each run may move.
class Tensor {
 public:
  Tensor(std::byte* const* base, size_t offset, DType dtype, Ints dims, Ints strides)
      : base_(base),
        offset_(offset),
        dtype_(dtype),
        dims_(dims),
        strides_(strides.empty() ? sdk::dense_strides(dims) : sdk::Dims(strides)) {}

  DType dtype() const { return dtype_; }
  Ints dims() const { return dims_; }
  Ints strides() const { return strides_; }
  int64_t count() const { return sdk::element_count(dims_); }
  bool is_in(std::byte* const& base) const { return base_ == &base; }
  template <class T = void>
  T* data() const {
    return base_ ? reinterpret_cast<T*>(*base_ + offset_) : nullptr;
  }

 private:
  std::byte* const* base_;
  size_t offset_;
  DType dtype_;
  sdk::Dims dims_;
  sdk::Dims strides_;
};

// Between dense tensors of one size.
void copy(const Tensor& from, const Tensor& to);
inline bool holds(const Tensor& condition) { return *condition.data<uint8_t>() != 0; }

struct Threads {
  size_t count;
  void (*parallel_for)(void* context, size_t count, oar_task_fn task, void* data);
  void* context;
};

class Runtime;

// A kernel, prepared for its tensors.
class Step {
 public:
  using Tensors = std::initializer_list<std::reference_wrapper<const Tensor>>;

  Step(Runtime& runtime, const char* layer, const Kernel& kernel, Tensors operands,
       Tensors results);
  void run();

 private:
  Runtime& runtime_;
  const char* layer_;
  const Kernel& kernel_;
  size_t operand_count_;
  std::vector<const Tensor*> tensors_;  // The operands, then the results.
  std::vector<oar_tensor> views_;
  std::vector<std::unique_ptr<void, oar_release_fn>> plan_memory_;
  std::forward_list<std::unique_ptr<void, oar_release_fn>> plan_objects_;
  void* plan_ = nullptr;
};

// Owns a model's kernels, steps and memory. The arena holds the tensors and then the scratch.
class Runtime {
 public:
  Runtime(const void* weights, size_t tensor_bytes, size_t input_count, size_t output_count,
          Threads threads);
  Runtime(const Runtime&) = delete;
  ~Runtime();

  size_t arena_bytes() const { return tensor_bytes_ + scratch_bytes_; }
  void allocate_arena();
  void set_arena(void* memory, size_t bytes);
  void start_run(const void* const* inputs, void* const* outputs);

 private:
  friend class Part;
  friend class Step;

  size_t tensor_bytes_;
  size_t scratch_bytes_ = 0;
  Threads threads_;
  std::byte* weights_;
  std::byte* arena_ = nullptr;
  std::unique_ptr<void, oar_release_fn> own_arena_;
  std::vector<std::byte*> inputs_;
  std::vector<std::byte*> outputs_;
  std::forward_list<std::unique_ptr<Kernel>> kernels_;
  std::forward_list<Tensor> tensors_;
  std::forward_list<Step> steps_;
};

// The base of the generated structs, whose members these functions make.
class Part {
 public:
  explicit Part(Runtime& runtime);

 protected:
  struct Bytes {
    const void* data;
    template <class T>
    operator const T*() const {
      return static_cast<const T*>(data);
    }
  };

  Bytes weights(size_t offset) const { return {runtime_.weights_ + offset}; }
  const Kernel& keep(std::unique_ptr<Kernel> kernel);

  // Offsets count bytes. Strides count elements, and none means dense.
  const Tensor& constant(size_t offset, DType dtype, IntList dims, IntList strides = {});
  const Tensor& in_arena(size_t offset, DType dtype, IntList dims, IntList strides = {});
  const Tensor& in_input(size_t port, size_t offset, DType dtype, IntList dims,
                         IntList strides = {});
  const Tensor& in_output(size_t port, size_t offset, DType dtype, IntList dims,
                          IntList strides = {});
  const Tensor& shape_only(DType dtype, IntList dims, IntList strides = {});
  Step& step(const char* layer, const Kernel& kernel, Step::Tensors operands,
             Step::Tensors results);

 private:
  const Tensor& add_tensor(std::byte* const* base, size_t offset, DType dtype, IntList dims,
                           IntList strides);

  Runtime& runtime_;

 protected:
  const Tensor& none;  // An omitted operand.
};

// Names the layer that an error on this thread comes from.
void enter(const char* layer);

// Runs `body` with denormals flushed. If it throws, gives 1 and keeps the message for `last_error`.
int attempt(void (*body)(const void* data), const void* data) noexcept;
template <class Body>
int attempt(const Body& body) noexcept {
  return attempt([](const void* data) { (*static_cast<const Body*>(data))(); }, &body);
}
const char* last_error();

}  // namespace oarlock::standalone
