// The commands that take a few lines each.

#include "commands.hpp"

#include <algorithm>
#include <iostream>

#include "array_files.hpp"
#include "inputs.hpp"
#include "oarlock/codegen.hpp"
#include "oarlock/pass_trace.hpp"
#include "reports.hpp"

namespace oarlock::cli {

void print_text(std::string_view text) { std::cout << text; }

std::vector<TensorInfo> describe(const NamedTensors& tensors) {
  std::vector<TensorInfo> infos;
  for (const auto& [name, tensor] : tensors)
    infos.push_back({name, tensor.dtype(), tensor.shape()});
  return infos;
}

Session open_session(const Arguments& arguments) {
  if (arguments.weights.empty()) return Session(arguments.model, arguments.session);
  return Session(load_program(arguments.model, arguments.weights), arguments.session);
}

int run_command(const Arguments& arguments) {
  const Session session = open_session(arguments);
  const NamedTensors outputs = session.run(read_inputs(arguments, session.inputs()), arguments.run);
  if (!arguments.output.empty()) write_arrays(arguments.output, outputs);
  print(RunReport{outputs, arguments.output.empty()}, arguments.json);
  return 0;
}

int inspect_command(const Arguments& arguments) {
  const Program program = load_program(arguments.model, arguments.weights);
  InspectReport report{program.inputs(), program.outputs()};
  for (const TensorInfo& parameter : program.parameters()) {
    size_t bytes = size_of(parameter.dtype);
    for (const int64_t size : parameter.shape) bytes *= size;
    report.parameter_bytes += bytes;
    ++report.parameter_count;
  }
  for (const OperationInfo& operation : program.operations()) {
    const bool is_first = ++report.operators[operation.name] == 1;
    if (is_first && !operation.is_registered) report.unknown_operators.push_back(operation.name);
  }
  std::ranges::sort(report.unknown_operators);
  if (arguments.placement) report.placement = Session(program, arguments.session).placement();
  if (arguments.text) report.text = program.text();
  print(report, arguments.json);
  return 0;
}

int opt_command(const Arguments& arguments) {
  const Program source = load_program(arguments.model, arguments.weights);
  const PassObserver print_stage = [](std::string_view pass, const Program& after) {
    // Flushed, so that it comes before the error of a later pass.
    std::cout << "// After " << pass << '\n' << after.text() << std::flush;
  };
  const Program result = trace_passes(source, arguments.passes, arguments.session,
                                      arguments.print_after_each ? print_stage : nullptr);
  if (!arguments.output.empty()) {
    result.save(arguments.output);
  } else if (!arguments.print_after_each) {
    print_text(result.text());
  }
  return 0;
}

int convert_command(const Arguments& arguments) {
  load_program(arguments.model, arguments.weights).save(arguments.output);
  return 0;
}

int codegen_command(const Arguments& arguments) {
  const Program program = load_program(arguments.model, arguments.weights);
  codegen(program, arguments.output,
          {arguments.name.empty() ? model_name(arguments.model) : arguments.name,
           arguments.variants, read_inputs(arguments, program.inputs()), arguments.session.device,
           arguments.session.options});
  return 0;
}

int plugins_command(const Arguments& arguments) {
  print(plugins(), arguments.json);
  return 0;
}

}  // namespace oarlock::cli
