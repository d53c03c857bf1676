// Runs a model as it would be deployed beside the reference backend without passes.

#include <algorithm>
#include <cmath>
#include <limits>

#include "commands.hpp"
#include "elements.hpp"
#include "inputs.hpp"
#include "reports.hpp"

namespace oarlock::cli {
namespace {

constexpr double kUnlike = std::numeric_limits<double>::infinity();

std::complex<double> as_complex(const Element& element) {
  return std::visit([](auto value) { return std::complex<double>(value); }, element);
}

// Integers, infinities and NaNs must be the same.
double difference(const Tensor& got, const Tensor& want) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) return kUnlike;
  const bool is_exact = is_integer(want.dtype()) || want.dtype() == DType::kBool;
  double largest = 0, scale = 0;
  for (int64_t i = 0, size = want.size(); i < size; ++i) {
    const Element a = element_at(got, i), b = element_at(want, i);
    const double magnitude = std::abs(as_complex(b));
    if (std::isfinite(magnitude)) scale = std::max(scale, magnitude);
    if (a == b || (std::isnan(magnitude) && std::isnan(std::abs(as_complex(a))))) continue;
    const double distance = std::abs(as_complex(a) - as_complex(b));
    if (is_exact || !std::isfinite(distance)) return kUnlike;
    largest = std::max(largest, distance);
  }
  return largest == 0 ? 0 : largest / scale;
}

// A whole model gets 64 roundings of its device.
double tolerance_for(const Session& session, const Arguments& arguments) {
  return arguments.tolerance.value_or(
      std::max(1e-3, std::ldexp(64, -session.target().precision_bits)));
}

CheckReport compare(const Program& program, const NamedTensors& inputs,
                    const Arguments& arguments) {
  const SessionOptions plain{
      .device = "reference", .threads = arguments.session.threads, .options = {{"passes", "off"}}};
  CheckReport report;
  const NamedTensors got = [&] {
    const Session session(program, arguments.session);
    report.tolerance = tolerance_for(session, arguments);
    return session.run(inputs, arguments.run);
  }();
  const NamedTensors want = Session(program, plain).run(inputs, arguments.run);
  for (size_t i = 0; i < want.size(); ++i) {
    const double share = difference(got.at(i).second, want[i].second);
    report.outputs.push_back({want[i].first, share, share <= report.tolerance});
  }
  return report;
}

// Finds an operation whose results differ though its operands do not. Each probe cuts the model
// after one operation, so that everything before the cut is fused as in the whole.
class Bisection {
 public:
  Bisection(const Program& program, const NamedTensors& inputs, const Arguments& arguments)
      : program_(program), inputs_(inputs), arguments_(arguments) {
    operations_ = program.operations();
    std::erase_if(operations_, [](const OperationInfo& operation) { return operation.depth > 0; });
    verdicts_.resize(operations_.size());
  }

  std::optional<CheckReport::Culprit> run() {
    for (auto left = suspects(); !left.empty(); left = suspects()) probe(left[left.size() / 2]);
    return culprit_;
  }

 private:
  enum class Verdict { kUnknown, kMatches, kHasNoTensors };

  // The operations that could have caused the earliest difference seen so far.
  std::vector<size_t> suspects() const {
    std::vector<bool> reached(operations_.size());
    std::vector<size_t> found;
    for (size_t i = operations_.size(); i-- > 0;) {
      const bool differs =
          culprit_ ? i == culprit_->index : operations_[i].name == "builtin.output";
      if (!differs && (!reached[i] || verdicts_[i] == Verdict::kMatches)) continue;
      if (!differs && verdicts_[i] == Verdict::kUnknown) found.push_back(i);
      for (const size_t producer : operations_[i].producers) reached[producer] = true;
    }
    return found;
  }

  void probe(size_t index) {
    const Program prefix = program_.up_to(index);
    verdicts_[index] = prefix.outputs().empty() ? Verdict::kHasNoTensors : Verdict::kMatches;
    if (prefix.outputs().empty()) return;
    const Comparison worst =
        std::ranges::max(compare(prefix, inputs_, arguments_).outputs, {}, &Comparison::difference);
    if (!worst.matches) culprit_ = {index, operations_[index], worst.difference};
  }

  const Program& program_;
  const NamedTensors& inputs_;
  const Arguments& arguments_;
  std::vector<OperationInfo> operations_;
  std::vector<Verdict> verdicts_;
  std::optional<CheckReport::Culprit> culprit_;
};

}  // namespace

int check_command(const Arguments& arguments) {
  const Program program = load_program(arguments.model, arguments.weights);
  const NamedTensors inputs = read_or_make_inputs(arguments, program.inputs());
  CheckReport report = compare(program, inputs, arguments);
  const bool matches = std::ranges::all_of(report.outputs, &Comparison::matches);
  if (!matches) report.culprit = Bisection(program, inputs, arguments).run();
  print(report, arguments.json);
  return matches ? 0 : 1;
}

}  // namespace oarlock::cli
