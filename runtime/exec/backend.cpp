#include "exec/backend.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "ir/variable.hpp"

namespace oarlock::exec {

namespace {

struct Allocation {
  SharedBackend backend;
  void* memory = nullptr;
  std::atomic<bool> is_shared = false;
};

void release_allocation(void* owner) {
  const std::unique_ptr<Allocation> owned(static_cast<Allocation*>(owner));
  const oar_backend_def& def = owned->backend->def();
  const bool is_shared = owned->is_shared && def.deallocate_shared;
  (is_shared ? def.deallocate_shared : def.deallocate)(owned->backend->state(), owned->memory);
}

}  // namespace

Backend::Backend(const plugin::BackendRecord& record, int32_t index,
                 std::shared_ptr<const Options> options)
    : record_(record), index_(index), options_(std::move(options)), state_(record.def.data) {
  with_context([&] { return cat("backend ", name()); },
               [&] {
                 require(def().open || index == 0, "there is no device ", index);
                 if (def().open) check(def().open(def().data, index, options_.get(), &state_));
               });
  if (def().describe) def().describe(state_, &target_);
  if (!def().capture_begin || is_host()) target_.flags &= ~OAR_TARGET_REPLAYS;
}

Backend::~Backend() {
  if (def().open && def().close) def().close(state_);
}

Variable Backend::new_tensor(DType dtype, Ints shape) const {
  if (is_host()) return ir::new_tensor(dtype, shape);
  auto allocation = std::make_unique<Allocation>(shared_from_this());
  check(def().allocate(state_, std::max<size_t>(byte_size(dtype, shape), 1), &allocation->memory));
  const oar_tensor tensor{allocation->memory, device(), static_cast<int32_t>(shape.size()),
                          to_abi(dtype), shape.data()};
  Variable variable = wrap_tensor(tensor, allocation.release(), release_allocation);
  variable.abi()->owns_memory = true;
  return variable;
}

Variable Backend::copy(sdk::Tensor source, bool to_host, void* stream) const {
  const bool from_host = source.abi()->device.type == OAR_DEVICE_HOST;
  if (from_host && (to_host || is_host()))
    return Variable::copy_of(source.dtype(), source.dims(), source.data());
  Variable made = to_host ? ir::new_tensor(source.dtype(), source.dims())
                          : new_tensor(source.dtype(), source.dims());
  const int32_t inward = from_host ? OAR_COPY_TO_DEVICE : OAR_COPY_ON_DEVICE;
  if (source.bytes() > 0) {
    check(def().copy(state_, stream, made.tensor().data(), source.data(), source.bytes(),
                     to_host ? OAR_COPY_TO_HOST : inward));
  }
  return made;
}

void mark_shared(const Variable& tensor) {
  for (const oar_variable* part = tensor.abi(); part; part = part->viewed.abi()) {
    if (part->release_owner == release_allocation)
      static_cast<Allocation*>(part->owner)->is_shared = true;
  }
}

Backends::Backends(std::string_view device, const std::shared_ptr<const Options>& options) {
  const std::string_view name = device.substr(0, device.find(':'));
  int32_t index = 0;
  if (name != device) {
    const auto [end, error] = std::from_chars(name.end() + 1, device.end(), index);
    require(error == std::errc() && end == device.end() && index >= 0, "the device '", device,
            "' is not of the form NAME or NAME:INDEX");
  }
  std::vector<const plugin::BackendRecord*> records = plugin::all_backends();
  const auto chosen = std::ranges::find(records, name, &plugin::BackendRecord::name);
  if (chosen == records.end()) {
    std::set<std::string_view> names;
    for (const plugin::BackendRecord* record : records) names.insert(record->name);
    for (const plugin::Announcement* other : plugin::all_announcements()) names.insert(other->name);
    raise(OAR_ERROR_NOT_FOUND,
          cat("there is no backend '", name, "'; the loaded plugins have ",
              names.empty() ? "none" : comma_separated(names), plugin::note_on_skipped_plugins()));
  }
  all_.push_back(std::make_shared<Backend>(**chosen, index, options));
  const int32_t own_priority = (*chosen)->def.fallback_priority;
  std::ranges::stable_sort(records, std::greater(), [](const plugin::BackendRecord* record) {
    return record->def.fallback_priority;
  });
  for (const plugin::BackendRecord* record : records) {
    // A backend that is itself a fallback falls only further down, so `reference` stays a pure
    // judge.
    const int32_t priority = record->def.fallback_priority;
    if (record->is_host() && priority > 0 && (own_priority <= 0 || priority < own_priority))
      all_.push_back(std::make_shared<Backend>(*record, 0, options));
  }
}

std::unique_ptr<Kernel> Kernel::create(const Backend& backend, const Operation& op) {
  for (const plugin::KernelRecord* record : plugin::find_kernels(backend.name(), op.name())) {
    const oar_kernel_def& def = record->def;
    if (def.op_version < op.record->signature.version_of(op)) continue;
    std::vector<uint32_t> operand_flags(op.operands.size());
    std::vector<uint32_t> result_flags(op.results.size());
    oar_kernel_setup setup{sizeof setup,         &op,
                           backend.state(),      &backend.options(),
                           operand_flags.data(), result_flags.data()};
    if (def.create) {
      with_context([&] { return op.describe(); }, [&] { check(def.create(def.data, &setup)); });
    }
    if (setup.declined) continue;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (!op.operands[i] || !op.operands[i]->constant) operand_flags[i] &= ~OAR_OPERAND_PACKED;
    }
    std::unique_ptr<void, oar_release_fn> unowned(def.destroy ? setup.state : nullptr, def.destroy);
    auto kernel = std::make_unique<Kernel>(def, backend, def.create ? setup.state : def.data,
                                           setup.label ? setup.label : "", std::move(operand_flags),
                                           std::move(result_flags), setup.flags);
    std::ignore = unowned.release();
    return kernel;
  }
  return nullptr;
}

std::unique_ptr<Kernel> Kernel::create(std::span<const SharedBackend> backends,
                                       const Operation& op) {
  for (const auto& backend : backends) {
    if (auto kernel = create(*backend, op)) return kernel;
  }
  return nullptr;
}

Kernel::~Kernel() {
  if (def.create && def.destroy) def.destroy(state);
}

}  // namespace oarlock::exec
