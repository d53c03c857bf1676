// The checks, which all run in the child.
#pragma once

#include <stdexcept>

#include "channel.hpp"
#include "conformance.hpp"
#include "oarlock/plugins.hpp"
#include "oarlock/session.hpp"
#include "watch.hpp"

namespace oarlock::conformance {

// The user's mistake, not the plugin's.
class BadSettings : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// A backend under test.
struct Subject {
  SessionOptions options;
  Session idle;  // Keeps the device open.
  Watch& watch;
  const Reporter& reporter;
};

// Loads the plugin and runs all but the first `checks_done` checks.
void run_checks(const Settings& settings, size_t checks_done, const Reporter& reporter);

// The plugin, and those that it announces. Each may have been skipped.
std::vector<PluginInfo> load_plugin(const std::string& file_or_backend);
void check_registration(const PluginInfo& plugin, const Reporter& reporter);

void check_target(const Subject& subject);
void check_memory(const Subject& subject);
void check_streams(const Subject& subject);
void check_operator(const Subject& subject, const OperatorInfo& op);
// Short programs, which the backend's passes may fuse.
void check_compositions(const Subject& subject);
void report_needed_kernels(const Subject& subject, const Settings& settings);

}  // namespace oarlock::conformance
