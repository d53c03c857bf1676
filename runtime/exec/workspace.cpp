#include "exec/workspace.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace oarlock::exec {
namespace {

constexpr size_t kPlansPerSegment = 4;

// Ranks and dtypes never change, so they are left out.
void write_key(const Segment& segment, std::span<const Variable> frame, std::vector<int64_t>& key) {
  key.clear();
  for (const Import& import : segment.imports) {
    const sdk::Tensor tensor = frame[import.slot].tensor();
    key.insert(key.end(), tensor.dims().begin(), tensor.dims().end());
    if (!import.decides_shapes) continue;
    const size_t start = key.size();
    key.resize(start + tensor.bytes() / sizeof(int64_t) + 1);
    std::memcpy(&key[start], tensor.data(), tensor.bytes());
  }
}

}  // namespace

char* Arena::reserve(size_t bytes) {
  // Kernels add offsets to an empty tensor's address too, which is undefined for null.
  if (bytes <= size_) return static_cast<char*>(memory_ || device_ ? memory_ : this);
#ifdef OARLOCK_THREAD_SANITIZER
  release();  // It does not see mremap, and would blame the addresses' next user for a race.
#endif
  if (device_) {
    release();
    check(device_->def().allocate(device_->state(), bytes, &memory_));
  } else {
    // Growing by remapping keeps the pages that are already faulted in.
    void* mapped =
        memory_ ? mremap(memory_, size_, bytes, MREMAP_MAYMOVE)
                : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
      raise(OAR_ERROR_MEMORY, cat("out of memory: the run needs ", bytes, " bytes"));
    memory_ = mapped;
    madvise(memory_, bytes, MADV_HUGEPAGE);
  }
  size_ = bytes;
  return static_cast<char*>(memory_);
}

void Arena::release() {
  if (size_ > 0)
    device_ ? device_->def().deallocate(device_->state(), memory_) : void(munmap(memory_, size_));
  memory_ = nullptr;
  size_ = 0;
}

Workspace::Workspace(const Schedule& schedule, const Backend& chosen)
    : chosen_(chosen), device_arena_(&chosen), plans_(schedule.segment_count) {
  if (chosen.def().stream_new) check(chosen.def().stream_new(chosen.state(), &stream_));
}

Workspace::~Workspace() {
  plans_.clear();  // Their graphs go before the stream.
  if (chosen_.def().stream_new) chosen_.def().stream_free(chosen_.state(), stream_);
}

void Workspace::wait_for_stream() const {
  if (chosen_.def().stream_new) check(chosen_.def().stream_wait(chosen_.state(), stream_));
}

Plan& Workspace::plan_for(const Routine& routine, const Segment& segment,
                          std::span<const Variable> frame, size_t thread_count) {
  write_key(segment, frame, key_);
  auto& plans = plans_[segment.id];
  auto found = std::ranges::find_if(
      plans, [&](const std::unique_ptr<Plan>& plan) { return plan->key == key_; });
  if (found == plans.end()) {
    if (plans.size() == kPlansPerSegment) plans.pop_back();
    plans.push_back(make_plan(routine, segment, frame, chosen_, thread_count));
    plans.back()->key = key_;
    found = plans.end() - 1;
  }
  std::rotate(plans.begin(), found, found + 1);
  return *plans.front();
}

}  // namespace oarlock::exec
