#include "oarlock/viz.hpp"

#include "commands.hpp"
#include "inputs.hpp"
#include "reports.hpp"

namespace oarlock::cli {
namespace {

viz::Picture draw(const Arguments& arguments) {
  const bool has_inputs = !arguments.input_files.empty() || !arguments.input_archive.empty() ||
                          !arguments.shapes.empty();
  if (has_inputs && !arguments.profile)
    throw UsageError("inputs need --profile; to draw for one shape, use --pin and --placement");
  const viz::DrawOptions options{.expand = arguments.expand};
  if (!arguments.placement && !arguments.profile)
    return viz::draw(load_program(arguments.model, arguments.weights), options);
  const Session session = open_session(arguments);
  return viz::draw(
      session,
      arguments.profile ? read_or_make_inputs(arguments, session.inputs()) : NamedTensors(),
      options);
}

}  // namespace

int viz_command(const Arguments& arguments) {
  const viz::Picture picture = draw(arguments);
  arguments.output.empty() ? print_text(picture.dot()) : picture.save(arguments.output);
  return 0;
}

}  // namespace oarlock::cli
