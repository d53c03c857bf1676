// Checks a plugin against the contract in the SDK's headers. `oarlock conform` is the front end.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "oarlock/program.hpp"

namespace oarlock::conformance {

struct Settings {
  std::string plugin;  // A file, or a backend's name with an optional index.
  Options options;
  std::vector<std::string> only;  // Shell patterns for the names of checks. None means all.
  std::chrono::seconds timeout;   // For one case.
  std::string model;              // May be empty.
  std::string weights;
  std::map<std::string, Shape> shapes;  // Pins the model's inputs.
};

struct Finding {
  std::string example;  // The case that shows it. May be empty.
  std::string problem;
};

struct CheckResult {
  std::string backend;  // Empty for the plugin's registration.
  std::string name;
  int passed = 0;
  int declined = 0;  // Cases that went to another backend whole.
  std::vector<Finding> findings;
};

// For each backend, how many of the model's operations of each operator it leaves to another.
using NeededKernels = std::map<std::string, std::map<std::string, int>>;

struct Report {
  std::vector<CheckResult> checks;
  std::set<std::string> untested_kernels;  // "backend/operator": no case reached them.
  NeededKernels needed_kernels;

  bool passes() const;
};

// The plugin is loaded only in forked children, so the caller must have no other thread. Throws if
// there is no such plugin, or if the settings are wrong.
Report conform(const Settings& settings);

}  // namespace oarlock::conformance
