#include "exec/thread_count.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

namespace oarlock::exec {
namespace {

// Version 2 has "quota period" in one file, and version 1 a file for each.
size_t quota_of(const std::string& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group + "/cpu.max") >> quota >> period)) {
    std::ifstream(group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<size_t>((quota + period - 1) / period) : 0;
}

}  // namespace

size_t cgroup_cpu_quota(const std::filesystem::path& membership,
                        const std::filesystem::path& mount) {
  size_t tightest = 0;
  std::ifstream lines(membership);
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    // A container sees its own group as the root, so every ancestor is tried.
    for (;; path.erase(std::min(path.rfind('/'), path.size() - 1))) {
      const size_t quota = quota_of(mount.native() + (controllers.empty() ? "" : "/cpu") + path);
      if (quota > 0) tightest = tightest == 0 ? quota : std::min(tightest, quota);
      if (path.empty()) break;
    }
  }
  return tightest;
}

size_t usable_cpu_count() {
  cpu_set_t cpus;
  const size_t allowed = sched_getaffinity(0, sizeof cpus, &cpus) == 0
                             ? CPU_COUNT(&cpus)
                             : std::max(std::thread::hardware_concurrency(), 1U);
  const size_t quota = cgroup_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  return quota == 0 ? allowed : std::min(allowed, quota);
}

}  // namespace oarlock::exec
