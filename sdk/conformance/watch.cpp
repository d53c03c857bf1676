#include "watch.hpp"

#include <optional>

#include "fence.hpp"
#include "oarlock/backend_records.hpp"
#include "oarlock/sdk/kernel.hpp"

namespace oarlock::conformance {
namespace {

using sdk::check;
using sdk::guard;
using sdk::require;

// One operation's kernel.
struct Instance {
  Watch::Kernel& kernel;
  void* state;
  void* backend_state;
  Layout layout;
  bool reads_only_shapes;
  std::vector<uint32_t> operand_flags, result_flags;  // As the kernel wrote them.

  static const Instance& of(const void* state) { return *static_cast<const Instance*>(state); }
};

struct FencedPlan {
  void* plan;
  size_t scratch_bytes;
  // Nothing for a tensor that stays where it is.
  std::vector<std::optional<sdk::Dims>> operand_strides, result_strides;
};

sdk::Dims strides_for(sdk::Tensor tensor, Layout layout, uint32_t flags, bool is_operand) {
  const bool is_strided = layout == Layout::kStrided && (flags & OAR_TAKES_STRIDED);
  const bool is_pitched =
      layout != Layout::kDense && (flags & (OAR_TAKES_PITCHED | OAR_TAKES_STRIDED));
  sdk::Dims strides = sdk::Dims::filled(tensor.rank(), 0);
  int64_t stride = is_strided ? 2 : 1;
  for (size_t axis = tensor.rank(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= tensor.dims()[axis];
    if (is_strided || (is_pitched && axis + 1 == tensor.rank())) stride += 3;
  }
  if (is_strided && is_operand && !strides.empty()) strides[0] = -strides[0];
  return strides;
}

bool is_tensor(sdk::Tensor tensor) { return tensor && tensor.dtype() != DType::kHandle; }

std::vector<oar_tensor> with_strides(const oar_tensor* tensors,
                                     const std::vector<std::optional<sdk::Dims>>& strides) {
  std::vector<oar_tensor> changed(tensors, tensors + strides.size());
  for (size_t i = 0; i < strides.size(); ++i) {
    if (strides[i]) changed[i].strides = strides[i]->data();
  }
  return changed;
}

// The host finds its own state behind a record's address, so the record is edited and not copied.
template <class Record>
class Restore {
 public:
  explicit Restore(const Record* record) : record_(const_cast<Record*>(record)), old_(*record) {}
  Restore(const Restore&) = delete;
  ~Restore() { *record_ = old_; }
  Record* operator->() const { return record_; }

 private:
  Record* record_;
  Record old_;
};

void prepare_fenced(const Instance& instance, oar_preparation* abi) {
  FencedPlan plan{};
  // A kernel that makes its results may keep its operands.
  const bool makes_results = abi->result_count > 0 && !is_tensor(abi->results);
  for (size_t i = 0; i < abi->operand_count; ++i) {
    const uint32_t flags = instance.operand_flags[i];
    const sdk::Tensor operand(abi->operands + i);
    const bool moves = !makes_results && !instance.reads_only_shapes && is_tensor(operand) &&
                       !operand.data() && !(flags & OAR_OPERAND_PACKED);
    plan.operand_strides.emplace_back();
    if (moves) plan.operand_strides[i] = strides_for(operand, instance.layout, flags, true);
  }
  plan.result_strides.resize(abi->result_count);
  for (size_t i = 0; i < abi->result_count && !makes_results; ++i) {
    plan.result_strides[i] =
        strides_for(abi->results + i, instance.layout, instance.result_flags[i], false);
  }
  if (const auto prepare = instance.kernel.def.prepare) {
    const auto operands = with_strides(abi->operands, plan.operand_strides);
    const auto results = with_strides(abi->results, plan.result_strides);
    const Restore edited(abi);
    edited->operands = operands.data();
    edited->results = results.data();
    check(prepare(instance.state, abi));
    plan.plan = abi->plan;
    plan.scratch_bytes = abi->scratch_bytes;
  }
  sdk::Preparation(abi).plan(std::move(plan));
}

void run_fenced(const Instance& instance, const oar_call* call) {
  const FencedPlan& plan = sdk::Call(call).plan<FencedPlan>();
  const Memory own{instance.kernel.watch.memory().device, instance.backend_state, call->stream};
  const auto fence_in = [&](std::vector<oar_tensor>& tensors, const auto& strides,
                            bool misaligned) {
    std::vector<std::optional<Fence>> fences(tensors.size());
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (!strides[i]) continue;
      const bool on_host = tensors[i].device.type == OAR_DEVICE_HOST;
      tensors[i].data = fences[i].emplace(on_host ? Memory() : own, &tensors[i], misaligned).data();
    }
    return fences;
  };
  auto operands = with_strides(call->operands, plan.operand_strides);
  auto results = with_strides(call->results, plan.result_strides);
  auto operand_fences = fence_in(operands, plan.operand_strides, instance.layout != Layout::kDense);
  const auto result_fences = fence_in(results, plan.result_strides, false);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operand_fences[i]) operand_fences[i]->fill_from(call->operands[i].data);
  }
  const int64_t scratch_bytes = static_cast<int64_t>(plan.scratch_bytes), unit_stride = 1;
  const oar_tensor scratch{nullptr, {}, 1, to_abi(DType::kU8), &scratch_bytes, &unit_stride};
  const Fence scratch_fence(own, &scratch);
  {
    const Restore edited(call);
    edited->operands = operands.data();
    edited->results = results.data();
    edited->plan = plan.plan;
    edited->scratch = scratch_bytes > 0 ? scratch_fence.data() : nullptr;
    check(instance.kernel.def.run(instance.state, call));
  }
  require(!scratch_fence.is_breached(), "it wrote outside its scratch memory");
  for (size_t i = 0; i < operands.size(); ++i) {
    require(!operand_fences[i] || !operand_fences[i]->is_changed(), "it wrote to operand ", i);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (!result_fences[i]) continue;
    require(!result_fences[i]->is_breached(), "it wrote outside result ", i);
    result_fences[i]->copy_to(call->results[i].data);
  }
}

oar_error* create(void* data, oar_kernel_setup* setup) {
  auto& kernel = *static_cast<Watch::Kernel*>(data);
  oar_error* error = kernel.def.create ? kernel.def.create(kernel.def.data, setup) : nullptr;
  if (error || setup->declined) return error;
  ++kernel.watch.kernels_created;
  const sdk::Op op(setup->op);
  const std::span operand_flags(setup->operand_flags, op.operands().size());
  const std::span result_flags(setup->result_flags, op.results().size());
  const std::string_view signature = sdk::signature_of(op.name());
  setup->state = new Instance{kernel,
                              kernel.def.create ? setup->state : kernel.def.data,
                              setup->backend_state,
                              kernel.watch.layout,
                              signature.substr(0, signature.find(';')).find('#') != signature.npos,
                              {operand_flags.begin(), operand_flags.end()},
                              {result_flags.begin(), result_flags.end()}};
  if (kernel.watch.layout == Layout::kAsPlanned) return nullptr;
  // The host then gives dense tensors that do not overlap, and never captures the fences' copies.
  for (uint32_t& flags : operand_flags) flags &= OAR_OPERAND_PACKED | OAR_OPERAND_ON_HOST;
  for (uint32_t& flags : result_flags) flags = 0;
  setup->flags |= OAR_KERNEL_SYNCHRONOUS;
  return nullptr;
}

void destroy(void* state) {
  const std::unique_ptr<Instance> instance(static_cast<Instance*>(state));
  const oar_kernel_def& def = instance->kernel.def;
  if (def.create && def.destroy) def.destroy(instance->state);
}

oar_error* prepare(const void* state, oar_preparation* preparation) {
  const Instance& instance = Instance::of(state);
  if (instance.layout != Layout::kAsPlanned) {
    return guard([&] { prepare_fenced(instance, preparation); });
  }
  const auto inner = instance.kernel.def.prepare;
  return inner ? inner(instance.state, preparation) : nullptr;
}

oar_error* run(const void* state, const oar_call* call) {
  const Instance& instance = Instance::of(state);
  instance.kernel.has_run = true;
  if (instance.layout == Layout::kAsPlanned) return instance.kernel.def.run(instance.state, call);
  return guard([&] { run_fenced(instance, call); });
}

template <auto kMember>
int32_t alias(const void* state, oar_alias_query* query) {
  const Instance& instance = Instance::of(state);
  const auto inner = instance.kernel.def.*kMember;
  return inner && instance.layout == Layout::kAsPlanned ? inner(instance.state, query) : 0;
}

}  // namespace

Watch& Watch::start(const std::string& backend) {
  const BackendRecords records = backend_records(backend);
  sdk::host = records.host;
  Watch& watch = *new Watch;
  watch.wrap(*records.backend);
  for (const auto& [op, def] : records.kernels) {
    def->data = &watch.kernels_.emplace_back(watch, op, *def);
    def->create = create;
    def->destroy = destroy;
    def->prepare = prepare;
    def->run = run;
    def->view = alias<&oar_kernel_def::view>;
    def->embed = alias<&oar_kernel_def::embed>;
  }
  return watch;
}

void Watch::wrap(oar_backend_def& def) {
  backend_ = def;
  memory_ = {def.device_type == OAR_DEVICE_HOST ? nullptr : &backend_, def.data};
  if (!def.open) return;
  def.data = this;
  def.open = [](void* data, int32_t index, const oar_options* options, void** out_state) {
    Watch& watch = *static_cast<Watch*>(data);
    *out_state = watch.backend_.data;
    oar_error* error = watch.backend_.open(watch.backend_.data, index, options, out_state);
    if (!error && !std::exchange(watch.is_open_, true)) watch.memory_.state = *out_state;
    return error;
  };
}

std::vector<std::string> Watch::operators_run() const {
  std::vector<std::string> names;
  for (const Kernel& kernel : kernels_) {
    if (kernel.has_run) names.push_back(kernel.op);
  }
  return names;
}

}  // namespace oarlock::conformance
