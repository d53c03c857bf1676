#include "trial.hpp"

#include <algorithm>
#include <future>

#include "numbers.hpp"
#include "oarlock/sdk/text.hpp"

namespace oarlock::conformance {
namespace {

using Inputs = std::vector<Tensor>;

std::string hexadecimal(const Tensor& tensor) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const uint8_t byte : std::span(tensor.data<uint8_t>(), tensor.bytes())) {
    text += {kDigits[byte >> 4], kDigits[byte & 15]};
  }
  return text;
}

class Experiment {
 public:
  Experiment(const Subject& subject, const Trial& trial)
      : subject_(subject), trial_(trial), target_(subject.idle.target()) {}

  void run() {
    const Reporter& reporter = subject_.reporter;
    reporter.send(Event::kCase, cat(trial_.label, ", ", trial_.form.name));
    try {
      const std::string text = program_text();
      program_ = load_program(std::as_bytes(std::span(text)));
      // Most cases of most backends end here, so this comes before the costlier steps.
      if (!target_.needs_fixed_shapes && is_declined()) return reporter.send(Event::kDeclined);
      ask_the_judge();
    } catch (const Error& error) {
      // An operator may insist on knowing some sizes.
      const bool must_run = trial_.is_original && trial_.form.binding != Binding::kUnknownSizes;
      if (must_run && error.code() != ErrorCode::kUnsupported) {
        reporter.verdict(cat("it does not run on reference: ", error.what()));
      }
      return;
    }
    const size_t created = subject_.watch.kernels_created;
    std::string problem = compare();
    if (problem.empty() && subject_.watch.kernels_created == created) {
      return reporter.send(Event::kDeclined);
    }
    if (problem.empty() && trial_.is_original) {
      const size_t leak = leak_of([&] { open()->run(inputs_[0]); });
      if (leak > 0) problem = cat("it leaks about ", leak, " bytes in each session");
    }
    reporter.verdict(problem);
  }

 private:
  bool is_constant(size_t operand) const {
    return operand > 0 && trial_.form.binding == Binding::kConstantWeights;
  }
  bool is_planned() const { return trial_.form.layout == Layout::kAsPlanned; }

  Tensor make(size_t operand, uint32_t round) const {
    return make_tensor(trial_.operands[operand], 1 + operand + 100 * round, target_.precision_bits);
  }

  std::string program_text() const {
    std::string text;
    for (size_t i = 0; i < trial_.operands.size(); ++i) {
      const DType dtype = trial_.operands[i].dtype;
      Shape shape = trial_.operands[i].shape;
      if (dtype == DType::kNone) continue;
      if (trial_.form.binding == Binding::kUnknownSizes) {
        std::fill(shape.begin(), shape.end() - std::min(trial_.known_axes[i], shape.size()), -1);
      }
      text += is_constant(i) ? cat("%", i, " = builtin.constant x\"", hexadecimal(make(i, 0)), "\"")
                             : cat("%", i, " = builtin.input {name = \"x", i, "\"}");
      text += cat(" : ", type_text(dtype, shape), "\n");
    }
    text += trial_.body;
    for (size_t i = 0; i < trial_.result_count; ++i) {
      text += cat("\nbuiltin.output(%y", i, ") {name = \"y", i, "\"}");
    }
    return text;
  }

  // The watch's layout holds while the session lives, since it may create kernels in a run.
  std::shared_ptr<Session> open() const {
    SessionOptions options = subject_.options;
    options.threads = is_planned() ? 2 : 1;
    if (!trial_.form.runs_passes) options.options["passes"] = "off";
    Watch& watch = subject_.watch;
    watch.layout = trial_.form.layout;
    const std::shared_ptr<Watch> reset(&watch, [](Watch* w) { w->layout = Layout::kAsPlanned; });
    return {new Session(*program_, options), [reset](Session* session) { delete session; }};
  }

  bool is_declined() const {
    const size_t created = subject_.watch.kernels_created;
    try {
      open();
    } catch (const Error&) {
      return false;
    }
    return subject_.watch.kernels_created == created;
  }

  void ask_the_judge() {
    const SessionOptions plain{.device = "reference", .threads = 1, .options = {{"passes", "off"}}};
    const Session judge(
        trial_.judge_decomposes ? run_passes(*program_, {"lower", "decompose"}, plain) : *program_,
        plain);
    for (uint32_t round = 0; round < (trial_.is_original ? 2 : 1); ++round) {
      Inputs& inputs = inputs_.emplace_back();
      for (size_t i = 0; i < trial_.operands.size(); ++i) {
        if (trial_.operands[i].dtype == DType::kNone || is_constant(i)) continue;
        inputs.push_back(make(i, round));
      }
      try {
        expected_.push_back(judge.run(inputs));
      } catch (const Error& error) {
        if (trial_.is_original || !trial_.must_refuse_alike) throw;
        refusal_ = error.what();
      }
    }
  }

  std::string compare_round(const Session& session, size_t round) const {
    const NamedTensors got = session.run(inputs_[round]);
    if (!refusal_.empty()) return cat("it gives a result, and reference says: ", refusal_);
    for (size_t i = 0; i < got.size(); ++i) {
      const std::string how =
          difference(got[i].second, expected_[round][i].second, target_.precision_bits);
      if (!how.empty()) return cat("result ", i, " is wrong: ", how);
    }
    return {};
  }

  std::string compare() const {
    try {
      const std::shared_ptr<Session> session = open();
      const std::string first = compare_round(*session, 0);
      if (!first.empty() || !trial_.is_original || !is_planned()) return first;
      // A device may record the second run and replay the third.
      const auto repeat = [&] {
        std::string problem;
        for (size_t round = 0; round < 4 && problem.empty(); ++round) {
          problem = compare_round(*session, round % 2);
        }
        return problem;
      };
      if (const std::string later = repeat(); !later.empty()) return "in a later run, " + later;
      auto other_thread = std::async(std::launch::async, repeat);
      const std::string here = repeat(), there = other_thread.get();
      return here.empty() && there.empty() ? ""
                                           : "on two threads at once, " + std::max(here, there);
    } catch (const Error& error) {
      return refusal_.empty() ? error.what() : "";
    }
  }

  const Subject& subject_;
  const Trial& trial_;
  const Target target_;
  std::optional<Program> program_;
  std::vector<Inputs> inputs_;
  std::vector<NamedTensors> expected_;
  std::string refusal_;  // Why `reference` fails on these inputs, as the backend then must.
};

}  // namespace

void run_trial(const Subject& subject, const Trial& trial) { Experiment(subject, trial).run(); }

}  // namespace oarlock::conformance
