#include "exec/compiler.hpp"

#include <set>

#include "exec/kernel_call.hpp"
#include "ir/verifier.hpp"
#include "oarlock/sdk/flush_denormals.hpp"
#include "plugin/loader.hpp"

namespace oarlock::exec {
namespace {

constexpr const char* kPassesOption = "passes";

}  // namespace

std::shared_ptr<const Options> read_options(const std::map<std::string, std::string>& settings) {
  auto options = std::make_shared<Options>();
  std::set<std::string> known{kPassesOption};
  for (const OptionRecord* option : plugin::all_options()) {
    const auto given = settings.find(option->name);
    options->set(*option, given == settings.end() ? option->default_value : given->second);
    known.insert(option->name);
  }
  for (const auto& [key, value] : settings) {
    require(known.contains(key), "there is no option '", key, "'; the options are ",
            comma_separated(known));
  }
  return options;
}

Compiler::Compiler(std::string_view device, const std::map<std::string, std::string>& settings)
    : options_([&] {
        plugin::load_backend(device.substr(0, device.find(':')));  // It may declare options.
        return read_options(settings);
      }()),
      backends_(device, options_),
      passes_(plugin::all_passes(), backends_.chosen().name(),
              settings.contains(kPassesOption) ? settings.at(kPassesOption) : "") {}

std::unique_ptr<Program> Compiler::optimize(std::unique_ptr<Program> program) {
  require_known_operators(*program, plugin::note_on_skipped_plugins());
  Builder builder(*program, *this);
  passes_.run_pipeline(builder);
  require_known_operators(*program, plugin::note_on_skipped_plugins());
  return program->clone();
}

std::vector<Variable> Compiler::evaluate(const Operation& op) {
  const sdk::FlushDenormals flush;  // As in a run, so that folding changes no result.
  return exec::evaluate(op, backends_);
}

}  // namespace oarlock::exec
