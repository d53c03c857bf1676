// Drawing a program, and a session with its placement and times.
#include <algorithm>
#include <cstdio>

#include "api/bridge.hpp"
#include "api/compiled_model.hpp"
#include "api/fork_delay.hpp"
#include "api/viz/program_diagram.hpp"
#include "oarlock/viz.hpp"

namespace oarlock::viz {
namespace {

using Cell = Diagram::Cell;

constexpr int kProfiledRuns = 5;

struct Measure {
  double ms = 0;  // With that of its regions and copies.
  std::string results;
};
using Profile = std::unordered_map<const ir::Operation*, Measure>;

std::string types_of(std::span<const oar_tensor> tensors) {
  std::string text;
  for (const oar_tensor& tensor : tensors) {
    if (from_abi(tensor.dtype) == DType::kHandle || !sdk::Tensor(&tensor)) return "";
    text += cat(text.empty() ? "" : ",", sdk::Tensor(&tensor));
  }
  std::erase(text, ' ');
  return text;
}

// Each operation's least time in a few runs.
Profile profile(const api::CompiledModel& model, const NamedTensors& inputs) {
  std::vector<ir::Variable> variables;
  for (const TensorInfo& wanted : model.inputs) {
    const auto given = std::ranges::find(inputs, wanted.name, &NamedTensors::value_type::first);
    // Another thread may have compiled for other shapes since.
    api::check_input(wanted, given->second);
    variables.push_back(api::to_variable(given->second));
  }
  Profile least;
  for (int run = 0; run < kProfiledRuns; ++run) {
    Profile now;
    const auto note = [&](const exec::StepTiming& timing) {
      Measure& measure = now[timing.planned.step->op];
      measure.ms += std::chrono::duration<double, std::milli>(timing.end - timing.start).count();
      if (timing.planned.step->placed) measure.results = types_of(timing.planned.results);
    };
    model.session.run(variables, {.profile = note});
    for (auto& [op, measure] : now) {
      Measure& best = least.try_emplace(op, measure).first->second;
      best.ms = std::min(best.ms, measure.ms);
    }
  }
  return least;
}

// From white to orange.
Cell time_cell(double ms, double total, double longest) {
  char text[48], fill[8];
  std::snprintf(text, sizeof text, "%.3f ms  %.1f%%", ms, 100 * ms / total);
  const double heat = ms / longest;
  std::snprintf(fill, sizeof fill, "#ff%02x%02x", static_cast<uint8_t>(255 - 110 * heat),
                static_cast<uint8_t>(255 - 200 * heat));
  return {text, Cell::kNumber, fill};
}

Picture still(Diagram diagram) {
  return Picture([dot = to_dot(std::move(diagram))] { return dot; });
}

}  // namespace

Picture draw(const Program& program, const DrawOptions& options) {
  return api::translate_errors([&] {
    const api::ForkDelay delay;
    const std::lock_guard lock(program.state().mutex);
    return still(diagram_of(*program.state().program, options.expand));
  });
}

Picture draw(const Session& session, const NamedTensors& inputs, const DrawOptions& options) {
  // This checks the inputs, and compiles for their shapes where the backend needs that.
  if (!inputs.empty()) session.run(inputs);
  return api::translate_errors([&] {
    const std::shared_ptr<const api::CompiledModel> model = api::latest_compilation(session);
    ir::require(model != nullptr, "this backend compiles for each shape, so drawing needs inputs");
    const Profile times = inputs.empty() ? Profile() : profile(*model, inputs);
    double total = 1e-9, longest = 1e-9;
    for (const auto& [op, measure] : times) {
      if (!op->block->parent) total += measure.ms;
      longest = std::max(longest, measure.ms);
    }
    const auto annotate = [&](const ir::Operation& op, Diagram::Row& row) {
      const auto placed = model->session.placements().find(&op);
      if (placed == model->session.placements().end()) return;
      const exec::Kernel& kernel = *placed->second.kernel;
      const bool is_fallback = placed->second.is_fallback;
      if (!kernel.label.empty()) row.cells[kDetails].text = kernel.label;
      row.cells.push_back({cat(is_fallback ? "falls back to " : "on ", kernel.backend.name()),
                           Cell::kText, is_fallback ? colour::kWarning : ""});
      const auto measure = times.find(&op);
      if (measure == times.end()) return;
      if (!measure->second.results.empty()) row.cells[kResults].text = measure->second.results;
      row.cells.push_back(time_cell(measure->second.ms, total, longest));
    };
    return still(diagram_of(model->session.program(), options.expand, annotate));
  });
}

}  // namespace oarlock::viz
