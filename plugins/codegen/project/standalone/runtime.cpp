#include "standalone/runtime.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "oarlock/sdk/flush_denormals.hpp"

namespace oarlock::standalone {
namespace {

constexpr size_t kLine = 64;
constexpr size_t kHugePage = 2 << 20;
constexpr size_t kMaxThreads = 1024;

thread_local const char* current_layer = nullptr;
thread_local char error_text[512];

size_t round_up(size_t bytes, size_t multiple) {
  return (bytes + multiple - 1) / multiple * multiple;
}

std::unique_ptr<void, oar_release_fn> allocate(size_t bytes, size_t alignment) {
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, std::max<size_t>(bytes, 1)) != 0) throw std::bad_alloc();
  return {memory, std::free};
}

// Kernels report errors through the SDK, which keeps them with a host. This is all that it needs.
void provide_host() {
  struct Failure {
    int32_t code;
    std::string message;
  };
  static constexpr oar_base_api kBase{
      .struct_size = sizeof kBase,
      .error_new =
          [](int32_t code, oar_string message, void*, oar_release_fn) {
            return reinterpret_cast<oar_error*>(new Failure{code, std::string(from_abi(message))});
          },
      .error_free = [](oar_error* error) { delete reinterpret_cast<Failure*>(error); },
      .error_code =
          [](const oar_error* error) { return reinterpret_cast<const Failure*>(error)->code; },
      .error_message =
          [](const oar_error* error) {
            return reinterpret_cast<const Failure*>(error)->message.c_str();
          }};
  static constexpr oar_host kHost{sizeof kHost, OAR_ABI_MAJOR, OAR_ABI_MINOR, &kBase};
  [[maybe_unused]] static const oar_host* const once = sdk::host = &kHost;
}

struct Call : oar_call {
  const Threads& threads;
};

void parallel_for(const oar_call* call, size_t count, oar_task_fn task, void* data) {
  const Threads& threads = static_cast<const Call*>(call)->threads;
  if (threads.count == 1 || count <= 1) {
    for (size_t index = 0; index < count; ++index) task(data, index, 0);
    return;
  }
  struct Job {
    oar_task_fn task;
    void* data;
  } job{task, data};
  const auto run_task = [](void* shared, size_t index, size_t thread) {
    const sdk::FlushDenormals flush;
    static_cast<Job*>(shared)->task(static_cast<Job*>(shared)->data, index, thread);
  };
  threads.parallel_for(threads.context, count, run_task, &job);
}

}  // namespace

void copy(const Tensor& from, const Tensor& to) {
  const size_t bytes = from.count() * size_of(from.dtype());
  if (bytes > 0) std::memmove(to.data(), from.data(), bytes);
}

Step::Step(Runtime& runtime, const char* layer, const Kernel& kernel, Tensors operands,
           Tensors results)
    : runtime_(runtime), layer_(layer), kernel_(kernel), operand_count_(operands.size()) {
  for (const Tensors list : {operands, results}) {
    for (const Tensor& tensor : list) {
      tensors_.push_back(&tensor);
      views_.push_back({tensor.is_in(runtime.weights_) ? tensor.data() : nullptr,
                        {OAR_DEVICE_HOST, 0},
                        static_cast<int32_t>(tensor.dims().size()),
                        to_abi(tensor.dtype()),
                        tensor.dims().data(),
                        tensor.strides().data()});
    }
  }
  struct Preparation : oar_preparation {
    Step& step;
  };
  const auto reserve = [](oar_preparation* abi, size_t bytes, oar_release_fn destroy, void** out) {
    return sdk::guard([&] {
      Step& step = static_cast<Preparation*>(abi)->step;
      *out = step.plan_memory_.emplace_back(allocate(bytes, kLine)).get();
      if (destroy) step.plan_objects_.emplace_front(*out, destroy);
    });
  };
  Preparation abi{
      {sizeof(oar_preparation), views_.data(), operands.size(), views_.data() + operands.size(),
       results.size(), runtime.threads_.count, reserve},
      *this};
  sdk::Preparation preparation(&abi);
  kernel.prepare(preparation);
  plan_ = abi.plan;
  runtime.scratch_bytes_ = std::max(runtime.scratch_bytes_, abi.scratch_bytes);
}

void Step::run() {
  enter(layer_);
  for (size_t i = 0; i < views_.size(); ++i) views_[i].data = tensors_[i]->data();
  const Call call{{.struct_size = sizeof(oar_call),
                   .operands = views_.data(),
                   .operand_count = operand_count_,
                   .results = views_.data() + operand_count_,
                   .result_count = views_.size() - operand_count_,
                   .plan = plan_,
                   .scratch = runtime_.arena_ + runtime_.tensor_bytes_,
                   .thread_count = runtime_.threads_.count,
                   .parallel_for = parallel_for,
                   .is_cancelled = [](const oar_call*) { return 0; }},
                  runtime_.threads_};
  kernel_.run(sdk::Call(&call));
}

Runtime::Runtime(const void* weights, size_t tensor_bytes, size_t input_count, size_t output_count,
                 Threads threads)
    : tensor_bytes_(round_up(tensor_bytes, kLine)),
      threads_(threads),
      weights_(static_cast<std::byte*>(const_cast<void*>(weights))),
      own_arena_(nullptr, std::free),
      inputs_(input_count),
      outputs_(output_count) {
  sdk::require(threads.count <= kMaxThreads, "there can be at most ", kMaxThreads, " threads");
  sdk::require(threads.count <= 1 || threads.parallel_for, "several threads need a parallel_for");
  threads_.count = std::max<size_t>(threads.count, 1);
}

Runtime::~Runtime() = default;

void Runtime::allocate_arena() {
  const size_t bytes = arena_bytes();
  own_arena_ = allocate(bytes, bytes < kHugePage ? kLine : kHugePage);
  arena_ = static_cast<std::byte*>(own_arena_.get());
  if (bytes >= kHugePage) madvise(arena_, bytes, MADV_HUGEPAGE);  // A hint; small pages work too.
}

void Runtime::set_arena(void* memory, size_t bytes) {
  sdk::require(memory && reinterpret_cast<uintptr_t>(memory) % kLine == 0,
               "the arena must be aligned to 64 bytes");
  sdk::require(bytes >= arena_bytes(), "the arena needs ", arena_bytes(), " bytes, not ", bytes);
  own_arena_.reset();
  arena_ = static_cast<std::byte*>(memory);
}

void Runtime::start_run(const void* const* inputs, void* const* outputs) {
  sdk::require(arena_, "the model has been given no arena");
  for (std::byte*& input : inputs_) input = static_cast<std::byte*>(const_cast<void*>(*inputs++));
  for (std::byte*& output : outputs_) output = static_cast<std::byte*>(*outputs++);
}

Part::Part(Runtime& runtime) : runtime_(runtime), none(shape_only(DType::kNone, {})) {}

const Kernel& Part::keep(std::unique_ptr<Kernel> kernel) {
  return *runtime_.kernels_.emplace_front(std::move(kernel));
}

const Tensor& Part::add_tensor(std::byte* const* base, size_t offset, DType dtype, IntList dims,
                               IntList strides) {
  return runtime_.tensors_.emplace_front(base, offset, dtype, Ints(dims), Ints(strides));
}

const Tensor& Part::constant(size_t offset, DType dtype, IntList dims, IntList strides) {
  return add_tensor(&runtime_.weights_, offset, dtype, dims, strides);
}

const Tensor& Part::in_arena(size_t offset, DType dtype, IntList dims, IntList strides) {
  return add_tensor(&runtime_.arena_, offset, dtype, dims, strides);
}

const Tensor& Part::in_input(size_t port, size_t offset, DType dtype, IntList dims,
                             IntList strides) {
  return add_tensor(&runtime_.inputs_[port], offset, dtype, dims, strides);
}

const Tensor& Part::in_output(size_t port, size_t offset, DType dtype, IntList dims,
                              IntList strides) {
  return add_tensor(&runtime_.outputs_[port], offset, dtype, dims, strides);
}

const Tensor& Part::shape_only(DType dtype, IntList dims, IntList strides) {
  return add_tensor(nullptr, 0, dtype, dims, strides);
}

Step& Part::step(const char* layer, const Kernel& kernel, Step::Tensors operands,
                 Step::Tensors results) {
  return runtime_.steps_.emplace_front(runtime_, layer, kernel, operands, results);
}

void enter(const char* layer) { current_layer = layer; }

int attempt(void (*body)(const void* data), const void* data) noexcept {
  provide_host();
  const sdk::FlushDenormals flush;
  current_layer = nullptr;
  try {
    body(data);
    return 0;
  } catch (const std::exception& error) {
    const char* cause =
        dynamic_cast<const std::bad_alloc*>(&error) ? "out of memory" : error.what();
    std::snprintf(error_text, sizeof error_text, "%s%s%s", current_layer ? current_layer : "",
                  current_layer ? ": " : "", cause);
    return 1;
  }
}

const char* last_error() { return error_text; }

}  // namespace oarlock::standalone
