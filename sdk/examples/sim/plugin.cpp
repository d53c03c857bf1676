// A simulated accelerator. This file is all that ties it to oarlock: the others stand for a
// vendor's chip, driver and compiler.
#include "oarlock/sdk/plugin.hpp"

#include "chip.hpp"
#include "compiler.hpp"
#include "driver.hpp"
#include "oarlock/sdk/blob_cache.hpp"
#include "oarlock/sdk/subgraphs.hpp"

namespace sim {
namespace {

using namespace oarlock;
using namespace oarlock::sdk;

constexpr const char* kBackend = "sim";
constexpr const char* kSubgraph = "sim.subgraph";
constexpr const char* kPrecision = "sim.precision_bits";

Driver& driver_of(void* state) { return *static_cast<Driver*>(state); }

oar_error* open_device(void* /*data*/, int32_t index, const oar_options* options, void** out) {
  return guard([&] {
    const int64_t bits = Options(options)[kPrecision].as_int();
    require(index == 0, "there is no device ", index);
    require(bits >= 8 && bits <= 24, kPrecision, " must be from 8 to 24, not ", bits);
    *out = new Driver(static_cast<int>(bits));
  });
}

void describe(void* state, oar_target* target) {
  target->flags = OAR_TARGET_FIXED_SHAPES | OAR_TARGET_KEEPS_QUANTISATION;
  target->precision_bits = driver_of(state).precision_bits();
  target->device_name = "Simulated accelerator";
}

oar_error* allocate(void* /*state*/, size_t bytes, void** out_memory) {
  return guard([&] {
    *out_memory = Driver::allocate(bytes);
    if (!*out_memory) raise(OAR_ERROR_MEMORY, cat("the device has no ", bytes, " bytes"));
  });
}

// Without a stream, work is done at once.
void submit(void* stream, std::function<void()> work) {
  stream ? static_cast<Queue*>(stream)->push(std::move(work)) : work();
}

oar_error* stream_wait(void* /*state*/, void* stream) {
  if (stream) static_cast<Queue*>(stream)->wait();
  return nullptr;
}

oar_error* copy(void* state, void* stream, void* to, const void* from, size_t bytes,
                int32_t direction) {
  if (direction != OAR_COPY_TO_HOST) to = flip_side(to);
  if (direction != OAR_COPY_TO_DEVICE) from = flip_side(from);
  return guard([&] {
    if (bytes > 0) submit(stream, [=] { std::memcpy(to, from, bytes); });
    // The host's side must be done with on return.
    if (direction != OAR_COPY_ON_DEVICE) check(stream_wait(state, stream));
  });
}

// The chip holds steps as floats, so a pair stays on it if no integer comes between the two.
void keep_steps_as_floats(Builder& b, Op op) {
  if (!op.is("quant.quantize") || op.result().dtype() == DType::kF32) return;
  const auto dequantises = [](Op user) { return user.is("quant.dequantize"); };
  if (!std::ranges::all_of(op.result().users(), dequantises)) return;
  Attrs attrs = attrs_of(op);
  attrs.push_back({"to", b.tensor_type(DType::kF32)});
  b.replace(op, b(op.name(), op.operands(), attrs));
}

void prepare_for_chip(Builder& b, Op op) {
  constexpr std::string_view kSpeltOut[] = {"tensor.relu",         "tensor.clamp",
                                            "tensor.hard_sigmoid", "tensor.hard_swish",
                                            "tensor.silu",         "tensor.layer_norm"};
  if (std::ranges::count(kSpeltOut, op.name()) > 0) return b.decompose(op);
  keep_steps_as_floats(b, op);
}

class Subgraph : public Kernel {
 public:
  explicit Subgraph(KernelSetup& setup) : driver_(driver_of(setup.backend_state())) {
    const Block body = setup.op().region(0);
    const int bits = driver_.precision_bits();
    const std::string key =
        cat(kBackend, " ", kCompilerVersion, " ", bits, " ", subgraph_key(body));
    label = "cached";
    const Variable blob = cached_blob(setup.options(), key, [&] {
      label = "compiled";
      return compile(body, bits);
    });
    const Tensor bytes = blob.tensor();
    scratch_bytes_ = bytes.data<BlobHeader>()->scratch_floats * sizeof(float);
    check(allocate(&driver_, bytes.bytes(), &blob_));
    check(copy(&driver_, nullptr, blob_, bytes.data(), bytes.bytes(), OAR_COPY_TO_DEVICE));
  }
  ~Subgraph() override { driver_.deallocate(blob_); }

  void prepare(Preparation& preparation) const override { preparation.set_scratch(scratch_bytes_); }

  void run(const Call& call) const override {
    std::vector<float*> banks{nullptr, call.scratch<float>()};
    for (size_t i = 0; i < call.operand_count(); ++i)
      banks.push_back(call.operand(i).data<float>());
    for (size_t i = 0; i < call.result_count(); ++i) banks.push_back(call.result(i).data<float>());
    submit(call.stream(), [blob = static_cast<const std::byte*>(blob_), banks]() mutable {
      for (float*& bank : banks) bank = flip_side(bank);
      execute(flip_side(blob), banks);
    });
  }

 private:
  Driver& driver_;
  void* blob_ = nullptr;
  size_t scratch_bytes_ = 0;
};

constexpr oar_backend_def kDevice{
    .name = kBackend,
    .doc = "A simulated accelerator that compiles whole subgraphs.",
    .device_type = OAR_DEVICE_OTHER,
    .open = open_device,
    .close = [](void* state) { delete &driver_of(state); },
    .allocate = allocate,
    .deallocate = [](void* state, void* memory) { driver_of(state).deallocate(memory); },
    .copy = copy,
    .stream_new = [](void* state,
                     void** out) { return guard([&] { *out = driver_of(state).new_queue(); }); },
    .stream_free = [](void* state,
                      void* stream) { driver_of(state).free_queue(static_cast<Queue*>(stream)); },
    .stream_wait = stream_wait,
    .describe = describe};

}  // namespace
}  // namespace sim

OARLOCK_PLUGIN("sim", "1.0", registrar) {
  using namespace sim;
  registrar.require("dialect:tensor");
  registrar.add_backend(kDevice);
  registrar.add_option({.name = kPrecision,
                        .doc = "The significant bits of what the matrix unit multiplies.",
                        .kind = OAR_ATTR_INT,
                        .default_value = "11"});
  registrar.add_dialect({.name = kBackend});
  registrar.add_op(subgraph_op(kSubgraph));
  registrar.add_pass({.name = "sim-partition",
                      .doc = "Gathers what the chip can run into subgraphs.",
                      .stage = OAR_STAGE_BACKEND,
                      .backend = kBackend,
                      .flags = OAR_PASS_REQUIRED,
                      .run = [](Builder& b) {
                        b.apply_patterns(prepare_for_chip);
                        partition(b, kSubgraph, is_supported);
                      }});
  registrar.add_kernel(kBackend, kSubgraph,
                       [](KernelSetup& setup) { return std::make_unique<Subgraph>(setup); });
}
