// Runs the checks in a child process, and starts another after each crash or hang.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <system_error>

#include "checks.hpp"
#include "oarlock/sdk/text.hpp"

namespace oarlock::conformance {
namespace {

[[noreturn]] void be_the_child(const Settings& settings, size_t checks_done, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What the plugin prints stays out of the report.
  const Reporter reporter(pipe);
  run_checks(settings, checks_done, reporter);
  reporter.send(Event::kFinished);
  std::exit(0);  // Not _exit: the plugin's destructors may crash too.
}

class Supervisor {
 public:
  explicit Supervisor(const Settings& settings) : settings_(settings) {}

  Report run() {
    // The second test ends it if the plugin dies before a new check has begun.
    for (size_t done = 0; !run_child() && report_.checks.size() > std::max<size_t>(done, 1);) {
      done = report_.checks.size();
    }
    if (bad_settings_) throw std::runtime_error(*bad_settings_);
    for (const std::string& kernel : tested_kernels_) report_.untested_kernels.erase(kernel);
    return report_;
  }

 private:
  // Whether it came to the end of the checks.
  bool run_child() {
    int ends[2];
    const pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a child");
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0) be_the_child(settings_, report_.checks.size(), ends[1]);

    Listener listener(ends[0], settings_.timeout);
    while (const auto message = listener.receive()) take(*message);
    close(ends[0]);
    if (listener.timed_out()) kill(child, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (listener.timed_out()) {
      add_finding(cat("it hung for ", settings_.timeout.count(), " s"));
    } else if (WIFSIGNALED(status)) {
      add_finding(cat("it crashed: ", strsignal(WTERMSIG(status))));
    } else if (!finished_ || status != 0) {
      add_finding(cat("it ended the process with status ", WEXITSTATUS(status)));
    }
    return finished_;
  }

  void take(const Message& message) {
    const auto& [first, second] = message.fields;
    switch (message.event) {
      case Event::kCheck:
        report_.checks.push_back({first, second});
        current_case_.clear();
        break;
      case Event::kCase:
        current_case_ = first;
        break;
      case Event::kPassed:
        ++report_.checks.back().passed;
        break;
      case Event::kDeclined:
        ++report_.checks.back().declined;
        break;
      case Event::kFinding:
        add_finding(first);
        break;
      case Event::kKernel:
        report_.untested_kernels.insert(first);
        break;
      case Event::kKernelTested:
        tested_kernels_.insert(first);
        break;
      case Event::kModelPlaced:
        report_.needed_kernels[first];
        break;
      case Event::kKernelNeeded:
        ++report_.needed_kernels[first][second];
        break;
      case Event::kBadSettings:
        bad_settings_ = first;
        break;
      case Event::kFinished:
        finished_ = true;
        current_case_ = "the end of the process";
        break;
    }
  }

  void add_finding(const std::string& problem) {
    if (report_.checks.empty()) throw std::runtime_error("the child did not start: " + problem);
    CheckResult& check = report_.checks.back();
    check.findings.push_back({current_case_, problem});
    tested_kernels_.insert(
        cat(check.backend, "/", check.name));  // A child that dies cannot say so.
  }

  const Settings& settings_;
  Report report_;
  std::set<std::string> tested_kernels_;
  std::string current_case_;
  std::optional<std::string> bad_settings_;
  bool finished_ = false;
};

}  // namespace

bool Report::passes() const {
  return std::ranges::all_of(checks,
                             [](const CheckResult& check) { return check.findings.empty(); });
}

Report conform(const Settings& settings) { return Supervisor(settings).run(); }

}  // namespace oarlock::conformance
