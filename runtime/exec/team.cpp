#include "exec/team.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include "exec/contention.hpp"
#include "exec/workers.hpp"
#include "oarlock/sdk/flush_denormals.hpp"

namespace oarlock::exec {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr int kSpinsBetweenChecks = 128;
// Long enough to bridge the gap between two runs in a loop.
constexpr auto kLinger = 1500us;
constexpr auto kReportInterval = 4ms;
constexpr size_t kCacheLine = 64;

void relax() {
#if defined(__x86_64__)
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// One thread's share of the tasks. Its owner takes from the front and helpers from the back, so
// that successive operators keep the same rows in the same cache.
struct alignas(kCacheLine) Share {
  void assign(uint64_t begin, uint64_t end) {
    range.store(begin << 32 | end, std::memory_order_release);
  }
  bool take(bool from_front, size_t& task) {
    uint64_t seen = range.load(std::memory_order_relaxed);
    for (;;) {
      const uint64_t begin = seen >> 32;
      const uint64_t end = seen & UINT32_MAX;
      if (begin == end) return false;
      task = from_front ? begin : end - 1;
      const uint64_t rest = from_front ? seen + (uint64_t{1} << 32) : seen - 1;
      if (range.compare_exchange_weak(seen, rest, std::memory_order_acquire)) return true;
    }
  }

  std::atomic<uint64_t> range{0};
  std::atomic<bool> is_seated{false};
};

}  // namespace

struct Team::Process {
  const uint32_t generation = fork_generation();
  std::atomic<size_t> busy_threads{0};  // Callers in a run, and workers.
  Contention contention;
  std::mutex mutex;
  // The latest is lent first, so that sessions which run in turn share its lingering workers.
  std::vector<std::shared_ptr<Crew>> idle_crews;
  size_t crew_count = 0;
};

// Never freed, so a worker may come at any time.
struct Team::Crew {
  Crew(size_t size, size_t cpus, Process& owner) : shares(size), cpu_count(cpus), process(owner) {}

  // More threads than CPUs is the user's choice, and is followed.
  size_t thread_limit() const { return std::max(cpu_count, shares.size()); }

  bool is_oversubscribed() const { return shares.size() > cpu_count; }

  // A yield gives a whole time slice to any other program, so it is only for our own threads.
  void wait_briefly() const { is_oversubscribed() ? std::this_thread::yield() : relax(); }

  void recruit() {
    if (!is_oversubscribed() && process.contention.is_high()) return;
    const auto serve_in = [](void* crew, size_t seat) { static_cast<Crew*>(crew)->serve(seat); };
    for (size_t seat = 1; seat < shares.size() && process.busy_threads < thread_limit(); ++seat) {
      if (shares[seat].is_seated.exchange(true)) continue;
      ++seated;
      ++process.busy_threads;
      try {
        start_worker(shares.size(), serve_in, this, seat);
      } catch (const std::exception&) {
        leave(seat);  // The others do its share.
      }
    }
  }

  void leave(size_t seat) {
    --process.busy_threads;
    --seated;
    shares[seat].is_seated = false;
  }

  void serve(size_t seat) {
    const sdk::FlushDenormals flush;
    Contention::Stopwatch stopwatch;
    for (bool stays = true; stays;) {
      const uint64_t seen = job_number.load(std::memory_order_acquire);
      work(seat);
      const Clock::time_point now = Clock::now();
      stays = wait_for_job_after(seen, now + kLinger);
      if (is_oversubscribed() || (stays && now - stopwatch.wall < kReportInterval)) continue;
      process.contention.report(stopwatch);
      stays = stays && !process.contention.is_high();
    }
    leave(seat);
  }

  bool wait_for_job_after(uint64_t seen, Clock::time_point deadline) const {
    while (process.busy_threads.load(std::memory_order_relaxed) <= thread_limit()) {
      for (int spin = 0; spin < kSpinsBetweenChecks; ++spin, wait_briefly()) {
        if (job_number.load(std::memory_order_relaxed) != seen) return true;
      }
      if (Clock::now() > deadline) break;
    }
    return false;
  }

  // The job cannot end while a task that was taken is uncounted, so its fields are safe to read.
  void work(size_t seat) {
    size_t done = 0;
    for (size_t offset = 0; offset < shares.size(); ++offset) {
      Share& share = shares[(seat + offset) % shares.size()];
      for (size_t index = 0; share.take(offset == 0, index); ++done)
        task(data, first_task + index, seat);
    }
    if (done > 0) unfinished.fetch_sub(done, std::memory_order_release);
  }

  void run_job(size_t count) {
    unfinished.store(count, std::memory_order_relaxed);
    const size_t size = shares.size();
    const auto start_of = [&](size_t seat) { return (count * seat + size - 1) / size; };
    for (size_t seat = 0; seat < size; ++seat)
      shares[seat].assign(start_of(seat), start_of(seat + 1));
    job_number.store(job_number.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    if (seated.load(std::memory_order_relaxed) + 1 < size) recruit();
    work(0);
    while (unfinished.load(std::memory_order_acquire) != 0) wait_briefly();
  }

  std::vector<Share> shares;
  const size_t cpu_count;
  Process& process;
  std::atomic<size_t> seated{0};

  alignas(kCacheLine) std::atomic<uint64_t> job_number{0};
  oar_task_fn task = nullptr;
  void* data = nullptr;
  size_t first_task = 0;
  alignas(kCacheLine) std::atomic<size_t> unfinished{0};
};

Team::Process& Team::process() {
  static std::atomic<Process*> current{nullptr};
  return of_this_process(current);
}

Team::Team(size_t size, size_t cpu_count) : size_(size), process_(process()) {
  if (size > 1) {
    const std::lock_guard lock(process_.mutex);
    auto& idle = process_.idle_crews;
    const auto found =
        std::find_if(idle.rbegin(), idle.rend(), [&](const std::shared_ptr<Crew>& crew) {
          return crew->shares.size() == size && crew->cpu_count == cpu_count;
        });
    if (found == idle.rend()) {
      idle.reserve(++process_.crew_count);  // So that giving it back cannot fail.
      crew_ = std::make_shared<Crew>(size, cpu_count, process_);
    } else {
      crew_ = std::move(*found);
      idle.erase(std::next(found).base());
    }
  }
  ++process_.busy_threads;
}

Team::~Team() {
  --process_.busy_threads;
  if (!crew_) return;
  const std::lock_guard lock(process_.mutex);
  process_.idle_crews.push_back(std::move(crew_));
}

void Team::parallel_for(size_t count, oar_task_fn task, void* data) {
  if (!crew_ || count <= 1) {
    for (size_t index = 0; index < count; ++index) task(data, index, 0);
    return;
  }
  crew_->task = task;
  crew_->data = data;
  for (size_t first = 0; first < count; first += UINT32_MAX) {
    crew_->first_task = first;
    crew_->run_job(std::min<size_t>(count - first, UINT32_MAX));
  }
}

}  // namespace oarlock::exec
