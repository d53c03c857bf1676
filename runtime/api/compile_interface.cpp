// The host's side of oarlock/compile.h.
#include "api/bridge.hpp"
#include "exec/joined_plan.hpp"
#include "exec/session.hpp"
#include "ir/lowering.hpp"
#include "plugin/host.hpp"

namespace oarlock::api {
namespace {

exec::Session open_session(const oar_compile_request& request) {
  exec::Settings settings{.threads = {1, 1}};
  Options options;
  for (const auto& [key, value] : std::span(request.settings, request.setting_count)) {
    options[std::string(from_abi(key))] = from_abi(value);
  }
  settings.placement.keeps_constants = true;
  for (const oar_string name : std::span(request.decomposed, request.decomposed_count)) {
    settings.placement.decomposed.emplace_back(from_abi(name));
  }
  ir::InputShapes shapes;
  for (const auto& [name, dims] : std::span(request.shapes, request.shape_count)) {
    shapes[std::string(from_abi(name))].assign(dims.data, dims.data + dims.size);
  }
  const auto compiler = std::make_shared<exec::Compiler>(request.backend, options);
  if (!compiler->backends().chosen().is_host()) {
    ir::unsupported("the backend ", request.backend, " does not compute in host memory");
  }
  std::unique_ptr<ir::Program> program = request.program->clone();
  ir::Builder builder(*program, *compiler);
  ir::pin_input_shapes(builder, shapes);
  return {std::move(program), settings, compiler};
}

exec::JoinedPlan plan_whole(const exec::Session& session) {
  for (const TensorInfo& input : ports_of(session.program(), ir::builtin().input)) {
    ir::require(input.dtype != DType::kNone && ir::element_count(input.shape) != ir::kUnknownDim,
                "input '", input.name, "' must be a tensor whose dimensions are all given");
  }
  return {session.schedule().main, session.backend()};
}

}  // namespace
}  // namespace oarlock::api

struct oar_compiled {
  explicit oar_compiled(const oar_compile_request& request)
      : session(oarlock::api::open_session(request)), plan(oarlock::api::plan_whole(session)) {}

  const oarlock::exec::Session session;
  const oarlock::exec::JoinedPlan plan;
  const oar_compiled_info info{sizeof info,           &session.program(), plan.unplanned.data(),
                               plan.unplanned.size(), plan.body,          plan.arena_bytes};
};

namespace oarlock::api {
namespace {

oar_error* compile(const oar_compile_request* request, oar_compiled** out) {
  return ir::guard([&] { *out = new oar_compiled(plugin::at_host_size(request)); });
}

oar_error* run(const oar_compiled* compiled, oar_variable* const* given, oar_variable** out) {
  return ir::guard([&] {
    const oar_planned_block* body = compiled->plan.body;
    ir::require(body, "a shape of the program depends on data");
    std::vector<ir::Variable> inputs;
    for (const oar_planned_tensor& port : std::span(body->arguments, body->argument_count)) {
      const sdk::Tensor wanted(&port.tensor);
      const sdk::Tensor input = inputs.emplace_back(ir::Variable::share(*given++)).tensor();
      ir::require(input && input.abi()->device.type == OAR_DEVICE_HOST &&
                      input.dtype() == wanted.dtype() && sdk::equal(input.dims(), wanted.dims()),
                  "input ", inputs.size() - 1, " must be ", wanted, " in host memory");
    }
    for (ir::Variable& output : compiled->session.run(inputs, {})) *out++ = output.release();
  });
}

constinit const oar_compile_api compile_api{
    sizeof compile_api, compile, [](oar_compiled* compiled) { delete compiled; },
    [](const oar_compiled* compiled) { return &compiled->info; }, run};

[[gnu::constructor]] void offer_compile_api() {
  plugin::add_host_interface(OAR_COMPILE_INTERFACE, OAR_COMPILE_MAJOR, &compile_api);
}

}  // namespace
}  // namespace oarlock::api
