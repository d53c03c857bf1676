// What the commands have to say. Each report prints as text or as JSON.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "oarlock/plugins.hpp"
#include "oarlock/session.hpp"

namespace oarlock::cli {

struct RunReport {
  NamedTensors outputs;
  bool with_values;
};

struct InspectReport {
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  size_t parameter_count = 0;
  size_t parameter_bytes = 0;
  std::map<std::string, int> operators;
  std::vector<std::string> unknown_operators;
  std::optional<std::vector<Placement>> placement;
  std::optional<std::string> text;
};

// Sums over one run. The time leaves out that of the operations in regions.
struct ProfileRow {
  Placement placement;
  std::string shapes;
  int calls = 0;
  double ms = 0;
  double flops = 0;
  double bytes = 0;

  double gflops_per_second() const { return ms > 0 ? flops / ms / 1e6 : 0; }
  double gigabytes_per_second() const { return ms > 0 ? bytes / ms / 1e6 : 0; }
};

struct Profile {
  std::vector<ProfileRow> operations;  // In the order of the run.
  std::vector<ProfileRow> kernels;     // Slowest first.
};

struct BenchReport {
  std::vector<TensorInfo> inputs;
  std::string device;
  int threads;
  size_t runs;
  double load_ms, first_run_ms, min_ms, median_ms, p99_ms;
  size_t working_bytes, peak_resident_bytes;
  std::optional<Profile> profile;
};

struct Comparison {
  std::string name;
  double difference;  // As a share of the reference's largest magnitude; infinite if unlike.
  bool matches;
};

struct CheckReport {
  struct Culprit {
    size_t index;
    OperationInfo operation;
    double difference;
  };
  double tolerance;
  std::vector<Comparison> outputs;
  std::optional<Culprit> culprit;
};

struct PathsReport {
  std::vector<std::pair<std::string, std::string>> folders;
};

using PluginsReport = std::vector<PluginInfo>;

std::string to_text(const RunReport& report);
std::string to_text(const InspectReport& report);
std::string to_text(const BenchReport& report);
std::string to_text(const CheckReport& report);
std::string to_text(const PluginsReport& report);
std::string to_text(const PathsReport& report);

std::string to_json(const RunReport& report);
std::string to_json(const InspectReport& report);
std::string to_json(const BenchReport& report);
std::string to_json(const CheckReport& report);
std::string to_json(const PluginsReport& report);
std::string to_json(const PathsReport& report);
// In the Trace Event format, which Perfetto opens.
std::string to_trace(const std::vector<ProfileEvent>& events);

void print_text(std::string_view text);

template <class Report>
void print(const Report& report, bool json) {
  print_text(json ? to_json(report) : to_text(report));
}

std::vector<TensorInfo> describe(const NamedTensors& tensors);

}  // namespace oarlock::cli
