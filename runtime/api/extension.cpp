#include "oarlock/extension.hpp"

#include "api/bridge.hpp"
#include "api/fork_delay.hpp"
#include "ir/verifier.hpp"
#include "oarlock/program_attrs.h"
#include "plugin/host.hpp"
#include "plugin/loader.hpp"
#include "plugin/parameters.hpp"
#include "plugin/registry.hpp"

namespace oarlock {
namespace {

using Raise = std::function<void(std::string_view message)>;

void release_cause(void* raise) { delete static_cast<Raise*>(raise); }

size_t list_attrs(const ir::Program* program, oar_named_attr* out, size_t capacity) {
  size_t count = 0;
  for (const auto& [name, value] : program->attrs) {
    if (count < capacity) out[count] = {to_abi(name), value};
    ++count;
  }
  return count;
}

constinit const oar_program_attrs program_attrs{sizeof program_attrs, list_attrs};

[[gnu::constructor]] void offer_program_attrs() {
  plugin::add_host_interface(OAR_PROGRAM_ATTRS_INTERFACE, OAR_PROGRAM_ATTRS_MAJOR, &program_attrs);
}

}  // namespace

const oar_host& plugin_host() { return plugin::host; }

void register_plugin(const std::string& name,
                     const std::function<oar_error*(oar_registrar*)>& register_all) {
  api::translate_errors([&] {
    const api::ForkDelay delay;
    plugin::load_default_plugins();
    auto record = std::make_unique<plugin::Plugin>(cat('<', name, '>'), name);
    ir::check(register_all(record.get()));
    plugin::admit_in_place(std::move(record));
  });
}

oar_error* error_with_cause(ErrorCode code, std::string_view message, Raise raise) {
  return ir::base_api.error_new(static_cast<int32_t>(code), to_abi(message),
                                new Raise(std::move(raise)), release_cause);
}

void throw_error(oar_error* error) {
  const sdk::Error owned(error);
  if (void* raise = ir::base_api.error_payload(error, release_cause))
    (*static_cast<Raise*>(raise))(owned.what());
  const bool is_known = owned.code() >= OAR_ERROR_INVALID && owned.code() <= OAR_ERROR_INTERNAL;
  throw Error(is_known ? static_cast<ErrorCode>(owned.code()) : ErrorCode::kInternal, owned.what());
}

void verify_program(const oar_program* program) {
  api::translate_errors([&] { ir::verify(*program); });
}

struct Draft::State {
  std::unique_ptr<ir::Program> program;
  plugin::ParameterEnvironment environment;
  ir::Builder builder{*program, environment};
};

Draft::Draft() : state_(new State{std::make_unique<ir::Program>()}) {
  const api::ForkDelay delay;
  api::translate_errors(plugin::load_default_plugins);
}
Draft::Draft(const Program& program) : state_(new State{api::copy_of(program)}) {}
Draft::~Draft() = default;

oar_builder* Draft::builder() const { return &state_->builder; }

Program Draft::finish() const {
  return api::translate_errors([&] {
    ir::verify(*state_->program);
    state_->builder.refresh(*state_->program->body);
    return api::wrap(state_->program->clone());
  });
}

}  // namespace oarlock
