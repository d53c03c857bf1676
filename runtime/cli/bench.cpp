#include <algorithm>
#include <chrono>
#include <fstream>

#include "commands.hpp"
#include "inputs.hpp"
#include "profile.hpp"

namespace oarlock::cli {
namespace {

constexpr double kDefaultMs = 1000;
constexpr size_t kFewestDefaultRuns = 5;
constexpr size_t kMostProfiledRuns = 31;

class Stopwatch {
 public:
  double ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

double time_run(const Session& session, const NamedTensors& inputs, const RunOptions& options) {
  const Stopwatch watch;
  session.run(inputs, options);
  return watch.ms();
}

std::vector<double> sorted_times(const Session& session, const NamedTensors& inputs,
                                 const Arguments& arguments) {
  const std::optional<int> runs = arguments.runs;
  std::vector<double> times;
  const Stopwatch watch;
  while (runs ? std::ssize(times) < *runs
              : times.size() < kFewestDefaultRuns || watch.ms() < kDefaultMs) {
    times.push_back(time_run(session, inputs, arguments.run));
  }
  std::ranges::sort(times);
  return times;
}

// getrusage would count the process that started this one, whose peak survives exec.
size_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  size_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024;
}

}  // namespace

int bench_command(const Arguments& arguments) {
  const Stopwatch loading;
  const Session session = open_session(arguments);
  const double load_ms = loading.ms();
  const NamedTensors inputs = read_or_make_inputs(arguments, session.inputs());
  const double first_run_ms = time_run(session, inputs, arguments.run);
  const std::vector<double> times = sorted_times(session, inputs, arguments);
  BenchReport report{.inputs = describe(inputs),
                     .device = arguments.session.device,
                     .threads = session.threads(),
                     .runs = times.size(),
                     .load_ms = load_ms,
                     .first_run_ms = first_run_ms,
                     .min_ms = times.front(),
                     .median_ms = times[times.size() / 2],
                     .p99_ms = times[times.size() * 99 / 100],
                     .working_bytes = session.memory_held(),
                     .peak_resident_bytes = peak_resident_bytes()};
  // Profiled runs come apart from the timed ones, which reading the clock would slow.
  if (arguments.profile) {
    report.profile = profile(session, inputs, std::min(times.size(), kMostProfiledRuns));
  }
  if (!arguments.trace.empty()) write_file(arguments.trace, to_trace(profile_run(session, inputs)));
  print(report, arguments.json);
  return 0;
}

}  // namespace oarlock::cli
