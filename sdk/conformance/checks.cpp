// Which checks a plugin gets, and in what order.

#include "checks.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <functional>

namespace oarlock::conformance {
namespace {

std::string before(char separator, const std::string& text) {
  return text.substr(0, text.find(separator));
}

bool has(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

// What a plugin and those that it announces offer together.
struct Offer {
  std::vector<std::string> backends, dialects, kernels;

  void add(const PluginInfo& plugin) {
    backends.insert(backends.end(), plugin.backends.begin(), plugin.backends.end());
    dialects.insert(dialects.end(), plugin.dialects.begin(), plugin.dialects.end());
    kernels.insert(kernels.end(), plugin.kernels.begin(), plugin.kernels.end());
  }

  // Its own, and those to which it adds kernels. A dialect's operators also run on the default.
  std::set<std::string> backends_to_check() const {
    std::set<std::string> names(backends.begin(), backends.end());
    if (names.empty() && !dialects.empty()) names.insert(SessionOptions().device);
    for (const std::string& kernel : kernels) names.insert(before('/', kernel));
    // A kernel for a backend that is not here lies idle, and is reported as untested.
    std::erase_if(names, [](const std::string& name) {
      return std::ranges::none_of(plugins(),
                                  [&](const PluginInfo& each) { return has(each.backends, name); });
    });
    return names;
  }

  // Without a kernel for it, a backend may still meet an operator through a decomposition or a
  // pass.
  bool concerns(const std::string& backend, const std::string& op) const {
    const std::string dialect = before('.', op);
    return has(dialects, dialect) || has(kernels, backend + "/" + op) ||
           ((dialect == "tensor" || dialect == "quant") && has(backends, backend));
  }
};

class Sequence {
 public:
  Sequence(const Settings& settings, size_t checks_done, const Reporter& reporter)
      : settings_(settings), checks_done_(checks_done), reporter_(reporter) {}

  void run() {
    if (checks_done_ == 0) reporter_.send(Event::kCheck, "", "registration");
    for (const PluginInfo& plugin : load_plugin(settings_.plugin)) {
      if (checks_done_ == 0) check_registration(plugin, reporter_);
      if (!plugin.error.empty()) return;
      offer_.add(plugin);
    }
    if (settings_.only.empty()) {
      for (const std::string& kernel : offer_.kernels) reporter_.send(Event::kKernel, kernel);
    }
    const std::string named = before(':', settings_.plugin);
    const bool is_named = has(offer_.backends, named);
    for (const std::string& backend : offer_.backends_to_check()) {
      if (!is_named || backend == named) check_device(is_named ? settings_.plugin : backend);
    }
    for (const std::string& pattern : settings_.only) {
      if (!matched_.contains(pattern) && !matches(pattern, "registration")) {
        throw BadSettings("--only " + pattern + " matches no check");
      }
    }
  }

 private:
  void check_device(const std::string& device) {
    backend_ = before(':', device);
    options_ = {.device = device, .options = settings_.options};
    // Thousands of tiny programs would push the user's own blobs out.
    if (std::ranges::any_of(plugins(), [](const PluginInfo& plugin) {
          return has(plugin.options, "blob_cache.limit_mib");
        })) {
      options_.options.emplace("blob_cache.limit_mib", "0");
    }
    subject_.reset();
    if (has(offer_.backends, backend_)) {
      offer("target", check_target);
      offer("memory", check_memory);
      offer("streams", check_streams);
      offer("compositions", check_compositions);
    }
    for (const OperatorInfo& op : operators()) {
      if (op.samples.empty() || !offer_.concerns(backend_, op.name)) continue;
      offer(op.name, [&](const Subject& subject) { check_operator(subject, op); });
    }
    if (settings_.model.empty()) return;
    perform("model", [&](const Subject& subject) { report_needed_kernels(subject, settings_); });
  }

  static bool matches(const std::string& pattern, const std::string& name) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  }

  void offer(const std::string& name, const std::function<void(const Subject&)>& check) {
    bool is_wanted = settings_.only.empty();
    for (const std::string& pattern : settings_.only) {
      if (!matches(pattern, name)) continue;
      matched_.insert(pattern);
      is_wanted = true;
    }
    if (is_wanted) perform(name, check);
  }

  void perform(const std::string& name, const std::function<void(const Subject&)>& check) {
    if (checks_seen_++ < checks_done_) return;
    // After a crash it opens first, so that a crash in opening is not blamed on every check.
    if (!subject_ && checks_done_ > 0) open();
    reporter_.send(Event::kCheck, backend_, name);
    if (!subject_) open();
    try {
      check(*subject_);
    } catch (const BadSettings&) {
      throw;
    } catch (const std::exception& error) {
      reporter_.verdict(error.what());
    }
    for (const std::string& op : subject_->watch.operators_run()) {
      reporter_.send(Event::kKernelTested, backend_ + "/" + op);
    }
  }

  void open() {
    reporter_.send(Event::kCase, "opening the device");
    static constexpr std::string_view kIdentity =
        R"(%x = builtin.input {name = "x"} : f32[1] builtin.output(%x) {name = "y"})";
    Watch& watch = Watch::start(backend_);
    const Program identity = load_program(std::as_bytes(std::span(kIdentity)));
    subject_.emplace(options_, Session(identity, options_), watch, reporter_);
    reporter_.send(Event::kCase);
  }

  const Settings& settings_;
  const size_t checks_done_;
  const Reporter& reporter_;
  size_t checks_seen_ = 1;  // Registration is the first.
  Offer offer_;
  std::set<std::string> matched_;
  std::string backend_;
  SessionOptions options_;
  std::optional<Subject> subject_;
};

}  // namespace

void run_checks(const Settings& settings, size_t checks_done, const Reporter& reporter) {
  try {
    Sequence(settings, checks_done, reporter).run();
  } catch (const BadSettings& error) {
    reporter.send(Event::kBadSettings, error.what());
  } catch (const std::exception& error) {
    reporter.verdict(error.what());
  }
}

}  // namespace oarlock::conformance
