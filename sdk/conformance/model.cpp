// Which kernels a model still needs.

#include "checks.hpp"

namespace oarlock::conformance {

void report_needed_kernels(const Subject& subject, const Settings& settings) {
  const Program program = [&] {
    try {
      return load_program(settings.model, settings.weights);
    } catch (const Error& error) {
      throw BadSettings(error.what());
    }
  }();
  SessionOptions options = subject.options;
  options.shapes = settings.shapes;
  subject.reporter.send(Event::kCase, settings.model);
  const Session session(program, options);
  const std::string backend = session.target().backend;
  const std::vector<Placement> placement = session.placement();
  if (placement.empty() && session.target().needs_fixed_shapes) {
    throw BadSettings(backend + " needs fixed shapes: give those of the model's inputs with --pin");
  }
  subject.reporter.send(Event::kModelPlaced, backend);
  for (const Placement& placed : placement) {
    if (placed.is_fallback) subject.reporter.send(Event::kKernelNeeded, backend, placed.op);
  }
  subject.reporter.send(Event::kPassed);
}

}  // namespace oarlock::conformance
