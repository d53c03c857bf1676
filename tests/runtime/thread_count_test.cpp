#include "exec/thread_count.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <string>

namespace {

namespace fs = std::filesystem;

size_t quota_with(const std::map<std::string, std::string>& files) {
  const fs::path root = fs::temp_directory_path() / ("oarlock-cgroup-" + std::to_string(getpid()));
  for (const auto& [name, contents] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << contents;
  }
  const size_t quota = oarlock::exec::cgroup_cpu_quota(root / "membership", root);
  fs::remove_all(root);
  return quota;
}

}  // namespace

TEST_CASE("a cgroup's quota rounds up to whole CPUs") {
  CHECK(quota_with({{"membership", "0::/\n"}, {"cpu.max", "150000 100000\n"}}) == 2);
  CHECK(quota_with({{"membership", "0::/\n"}, {"cpu.max", "max 100000\n"}}) == 0);
  CHECK(quota_with({}) == 0);
}

TEST_CASE("the tightest quota of any ancestor counts") {
  CHECK(quota_with({{"membership", "0::/a/b\n"},
                    {"a/b/cpu.max", "800000 100000\n"},
                    {"a/cpu.max", "300000 100000\n"}}) == 3);
}

TEST_CASE("version 1 of cgroups is read too") {
  std::map<std::string, std::string> files{
      {"membership", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1\n"},
      {"cpu/cpu.cfs_quota_us", "400000\n"},
      {"cpu/cpu.cfs_period_us", "100000\n"}};
  CHECK(quota_with(files) == 4);
  files["cpu/cpu.cfs_quota_us"] = "-1\n";
  CHECK(quota_with(files) == 0);
}
