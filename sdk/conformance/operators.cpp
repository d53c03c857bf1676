// An operator's samples, in every form, dtype and edge shape.

#include <algorithm>
#include <sstream>

#include "oarlock/sdk/dims.hpp"
#include "trial.hpp"

namespace oarlock::conformance {
namespace {

constexpr Form kFenced{"as inputs", Binding::kInputs, Layout::kDense};
constexpr Form kPitched{"with constant weights and pitched rows", Binding::kConstantWeights,
                        Layout::kPitched};
constexpr Form kStrided{"of unknown sizes and strided", Binding::kUnknownSizes, Layout::kStrided};
constexpr Form kDeployed{"with constant weights and passes", Binding::kConstantWeights,
                         Layout::kAsPlanned, true};

size_t result_count(std::string_view signature) {
  const size_t arrow = signature.find("->");
  if (arrow == signature.npos) return 1;
  const std::string_view results = signature.substr(arrow, signature.find('{', arrow) - arrow);
  return results.starts_with("-> none") ? 0 : std::ranges::count(results, ',') + 1;
}

// The length of a `$` operand, or the last dimension of indices, may decide a rank.
size_t known_axes(std::string_view signature, size_t index, const Operand& operand) {
  std::string_view names = signature.substr(0, signature.find_first_of(";-"));
  for (size_t i = 0; i < index && names.find(',') != names.npos; ++i) {
    names.remove_prefix(names.find(',') + 1);
  }
  if (names.substr(0, names.find(',')).find('$') != names.npos) return sdk::kMaxRank;
  return index > 0 && is_integer(operand.dtype) ? 1 : 0;
}

Trial trial_of(const OperatorInfo& op, const Sample& sample, const Form& form) {
  Trial trial{sample.text(), sample.operands, "", result_count(op.signature), form};
  trial.judge_decomposes = op.has_lowering && !op.name.starts_with("tensor.");
  // A pass or a decomposition may rightly remove what would fail.
  trial.must_refuse_alike = !form.runs_passes && !op.has_lowering;
  for (size_t i = 0; i < trial.result_count; ++i) trial.body += cat(i > 0 ? ", " : "", "%y", i);
  trial.body += cat(trial.result_count > 0 ? " = " : "", op.name, "(");
  for (size_t i = 0; i < sample.operands.size(); ++i) {
    const Operand& operand = sample.operands[i];
    trial.body += cat(i > 0 ? ", " : "", operand.dtype == DType::kNone ? "none" : cat("%", i));
    trial.known_axes.push_back(known_axes(op.signature, i, operand));
  }
  trial.body += cat(") ", sample.attributes);
  return trial;
}

}  // namespace

void check_operator(const Subject& subject, const OperatorInfo& op) {
  std::set<std::string> seen;
  std::istringstream lines(op.samples);
  for (std::string line; std::getline(lines >> std::ws, line);) {
    subject.reporter.send(Event::kCase, line);
    const Sample sample = parse_sample(line);
    for (const Form& form : {kFenced, kPitched, kStrided, kDeployed}) {
      Trial trial = trial_of(op, sample, form);
      trial.is_original = true;
      run_trial(subject, trial);
    }
    for (const Sample& variation : in_other_dtypes(sample)) {
      if (seen.insert(variation.text()).second)
        run_trial(subject, trial_of(op, variation, kFenced));
    }
    // The forms take turns: every pairing of a shape and a form would take four times as long.
    for (const Sample& variation : in_edge_shapes(sample)) {
      if (!seen.insert(variation.text()).second) continue;
      constexpr Form kTurns[] = {kPitched, kStrided, kDeployed, kFenced};
      run_trial(subject, trial_of(op, variation, kTurns[seen.size() % std::size(kTurns)]));
    }
  }
}

}  // namespace oarlock::conformance
