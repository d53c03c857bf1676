// The host's side of oar_registry_api: checks each record, and keeps it with its plugin.
#include <sstream>

#include "ir/lexer.hpp"
#include "plugin/host.hpp"
#include "plugin/registry.hpp"

namespace oarlock::plugin {
namespace {

using ir::guard;
using ir::require;

std::string checked_name(const char* name, const char* of) {
  require(name && *name, of, " has no name");
  return name;
}

std::string or_empty(const char* text) { return text ? text : ""; }

// A refused record spoils the plugin even if the plugin ignores the error.
template <class Def, void (*kAdd)(Plugin&, Def)>
oar_error* add(Plugin* plugin, const Def* def) {
  oar_error* error = guard([&] {
    require(def, "a record is null");
    kAdd(*plugin, at_host_size(def));
  });
  if (error)
    ir::base_api.error_free(guard([&] { plugin->error = ir::base_api.error_message(error); }));
  return error;
}

void add_dialect(Plugin& plugin, oar_dialect_def def) {
  const std::string name = checked_name(def.name, "a dialect");
  require(ir::is_identifier(name) && ir::dialect_of(name) == name, "'", name,
          "' cannot name a dialect");
  plugin.dialects.push_back({name, def});
}

void add_op(Plugin& plugin, oar_op_def def) {
  require(!(def.traits & OAR_TRAIT_COMPILED_REGIONS) || (def.traits & OAR_TRAIT_ISOLATED),
          or_empty(def.name), " compiles its regions, so it must be isolated");
  plugin.ops.push_back(std::make_unique<ir::OpRecord>(def));
}

template <char kSigil>
void add_parametric(Plugin& plugin, oar_parametric_def def) {
  const std::string name = checked_name(def.name, "a type or attribute");
  require(ir::is_identifier(name) && ir::dialect_of(name) != name, "the name '", name,
          "' is not of the form dialect.name");
  plugin.parametrics.push_back({kSigil + name, def});
}

void add_pass(Plugin& plugin, oar_pass_def def) {
  const std::string name = checked_name(def.name, "a pass");
  require(def.run && def.stage >= OAR_STAGE_SOURCE && def.stage <= OAR_STAGE_FINAL, "the pass ",
          name, " needs a function and a stage");
  plugin.passes.push_back({name, or_empty(def.backend), def});
}

void add_backend(Plugin& plugin, oar_backend_def def) {
  const std::string name = checked_name(def.name, "a backend");
  require(ir::is_identifier(name), "'", name, "' cannot name a backend");
  if (def.device_type == 0) def.device_type = OAR_DEVICE_HOST;
  require(def.device_type == OAR_DEVICE_HOST || (def.allocate && def.deallocate && def.copy),
          "the backend ", name,
          " has memory of its own, so it needs allocate, deallocate and copy");
  require(!def.stream_new || (def.stream_free && def.stream_wait), "the backend ", name,
          " has streams, so it needs stream_free and stream_wait");
  require(!def.capture_begin || (def.capture_end && def.graph_launch && def.graph_free),
          "the backend ", name, " captures, so it needs capture_end, graph_launch and graph_free");
  plugin.backends.push_back({name, def});
}

void add_kernel(Plugin& plugin, oar_kernel_def def) {
  const std::string name = cat(checked_name(def.backend, "a kernel's backend"), "/",
                               checked_name(def.op, "a kernel's operator"));
  require(def.run, "the kernel ", name, " has no run function");
  def.op_version = std::max(def.op_version, 1U);
  plugin.kernels.push_back({name, def});
}

void add_format(Plugin& plugin, oar_format_def def) {
  FormatRecord format{checked_name(def.name, "a format"), {}, def};
  require(def.read || def.write, "the format ", format.name, " neither reads nor writes");
  std::istringstream suffixes(or_empty(def.suffixes));
  for (std::string suffix; suffixes >> suffix;) format.suffixes.push_back(suffix);
  plugin.formats.push_back(std::move(format));
}

void add_option(Plugin& plugin, oar_option_def def) {
  const ir::OptionRecord option{checked_name(def.name, "an option"), or_empty(def.doc), def.kind,
                                or_empty(def.default_value)};
  ir::Options().set(option, option.default_value);
  plugin.options.push_back(option);
}

oar_error* add_interface(Plugin* plugin, const char* dialect, const char* name, uint32_t major,
                         const void* table) {
  return guard([&] {
    const std::string key = cat(checked_name(dialect, "an interface's dialect"), "/",
                                checked_name(name, "an interface"), "/", major);
    require(table, "the interface ", key, " has no table");
    plugin->interfaces.push_back({key, table});
  });
}

uint32_t dialect_version(const char* name) {
  for (const DialectRecord* dialect : all_dialects()) {
    if (dialect->name == name) return std::max(dialect->def.version, 1U);
  }
  return std::string_view(name) == "builtin" ? 1 : 0;
}

oar_error* announce_backend(Plugin* plugin, const char* name, const char* /*doc*/,
                            const char* library) {
  return guard([&] {
    const auto path = plugin->path.parent_path() / checked_name(library, "a backend's library");
    plugin->announcements.push_back(
        {checked_name(name, "a backend"), path.lexically_normal(), plugin->is_bundled});
  });
}

}  // namespace

constinit const oar_registry_api registry_api{
    .struct_size = sizeof registry_api,
    .add_dialect = add<oar_dialect_def, add_dialect>,
    .add_op = add<oar_op_def, add_op>,
    .add_pass = add<oar_pass_def, add_pass>,
    .add_backend = add<oar_backend_def, add_backend>,
    .add_kernel = add<oar_kernel_def, add_kernel>,
    .add_format = add<oar_format_def, add_format>,
    .add_option = add<oar_option_def, add_option>,
    .add_interface = add_interface,
    .require =
        [](Plugin* plugin, const char* feature) {
          return guard(
              [&] { plugin->requirements.push_back(checked_name(feature, "a requirement")); });
        },
    .find_interface = [](const char* dialect, const char* name,
                         uint32_t major) { return find_interface(dialect, name, major); },
    .dialect_version = dialect_version,
    .add_type = add<oar_parametric_def, add_parametric<'!'>>,
    .add_attribute = add<oar_parametric_def, add_parametric<'#'>>,
    .announce_backend = announce_backend,
};

}  // namespace oarlock::plugin
