// How many threads this process can keep busy.
#pragma once

#include <cstddef>
#include <filesystem>

namespace oarlock::exec {

// The CPUs of the calling thread's affinity, or fewer if a cgroup's quota says so.
size_t usable_cpu_count();
// The tightest quota, in whole CPUs rounded up, of a process whose /proc/self/cgroup is
// `membership` and whose cgroups are mounted at `mount`. 0 if there is none.
size_t cgroup_cpu_quota(const std::filesystem::path& membership,
                        const std::filesystem::path& mount);

}  // namespace oarlock::exec
