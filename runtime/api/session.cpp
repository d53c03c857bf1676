#include "oarlock/session.hpp"

#include <algorithm>

#include "api/bridge.hpp"
#include "exec/session.hpp"
#include "ir/printer.hpp"
#include "plugin/formats.hpp"
#include "plugin/loader.hpp"

namespace oarlock {
namespace {

Placement describe(const ir::Operation& op, const exec::Placed* placed) {
  if (!placed) return {"copy", std::string(op.location()), "", "", false};
  return {std::string(op.name()), std::string(op.location()), placed->kernel->backend.name(),
          placed->kernel->label, placed->is_fallback};
}

ProfileEvent describe(const exec::StepTiming& timing) {
  const exec::PlannedStep& planned = timing.planned;
  ProfileEvent event{describe(*planned.step->op, planned.step->placed),
                     "",
                     std::chrono::nanoseconds(timing.start.time_since_epoch()).count(),
                     std::chrono::nanoseconds(timing.end - timing.start).count(),
                     planned.prepared.flops,
                     0,
                     timing.depth};
  const auto list = [&](std::span<const oar_tensor> tensors) {
    std::vector<std::string> types;
    for (const oar_tensor& abi : tensors) {
      const sdk::Tensor tensor(&abi);
      if (!tensor) continue;
      types.push_back(tensor.dtype() == DType::kHandle ? "list" : cat(tensor));
      event.bytes += static_cast<double>(tensor.bytes());
    }
    return ir::comma_separated(types);
  };
  event.shapes = cat(list(planned.operands), " -> ", list(planned.results));
  return event;
}

std::string quoted_names(const std::vector<TensorInfo>& ports) {
  std::vector<std::string> names;
  for (const TensorInfo& port : ports) names.push_back(cat("'", port.name, "'"));
  return names.empty() ? "none" : ir::comma_separated(names);
}

void check_input(const TensorInfo& wanted, const Tensor& given) {
  const auto expect = [&](bool holds, const char* what) {
    ir::require(holds, "input '", wanted.name, "' has the wrong ", what, ": expected ",
                wanted.dtype, AsShape{wanted.shape}, ", got ", given.dtype(),
                AsShape{given.shape()});
  };
  expect(given.dtype() == wanted.dtype, "dtype");
  expect(given.shape().size() == wanted.shape.size(), "rank");
  expect(std::ranges::equal(wanted.shape, given.shape(),
                            [](int64_t a, int64_t b) { return a == ir::kUnknownDim || a == b; }),
         "shape");
}

// The one place where a rank may depend on a run.
ir::Variable without_unit_axes(ir::Variable output, const ir::Attribute* axes) {
  if (!axes) return output;
  const Ints dims = output.tensor().dims();
  const Ints named(static_cast<const int64_t*>(axes->info.data), axes->info.count);
  ir::Dims kept;
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (dims[axis] != 1 || std::ranges::count(named, axis) == 0) kept.push_back(dims[axis]);
  }
  return output.view(output.tensor().dtype(), kept);
}

}  // namespace

struct Session::State {
  State(std::unique_ptr<ir::Program> program, const SessionOptions& options)
      : inputs(api::ports_of(*program, ir::builtin().input)),
        outputs(api::ports_of(*program, ir::builtin().output)),
        session(std::move(program), {options.device, options.threads, options.memory_limit,
                                     options.strict, options.options}),
        admitted(api::ports_of(session.program(), ir::builtin().input)) {
    inputs = as_declared(admitted, inputs);
    outputs = as_declared(api::ports_of(session.program(), ir::builtin().output), outputs);
    session.program().body->walk([&](const ir::Operation& op) {
      if (op.record == ir::builtin().output) squeezed_axes.push_back(op.attr("squeeze"));
      const auto placed = session.placements().find(&op);
      if (placed != session.placements().end()) placement.push_back(describe(op, &placed->second));
    });
  }

  // Loose inputs admit any size, but users want to see the sizes that the model was made for.
  static std::vector<TensorInfo> as_declared(std::vector<TensorInfo> ports,
                                             const std::vector<TensorInfo>& declared) {
    for (TensorInfo& port : ports) {
      const auto found = std::ranges::find(declared, port.name, &TensorInfo::name);
      if (found == declared.end() || found->shape.size() != port.shape.size()) continue;
      for (size_t axis = 0; axis < port.shape.size(); ++axis) {
        if (port.shape[axis] == ir::kUnknownDim) port.shape[axis] = found->shape[axis];
      }
    }
    return ports;
  }

  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  exec::Session session;
  std::vector<TensorInfo> admitted;
  std::vector<Placement> placement;
  std::vector<const ir::Attribute*> squeezed_axes;  // Of each output; mostly null.
};

Session::Session(const std::filesystem::path& model, const SessionOptions& options)
    : state_(api::translate_errors([&] {
        plugin::load_default_plugins();
        std::unique_ptr<ir::Program> program = plugin::read_program(model, {});
        return ir::with_context(
            [&] { return model.string(); },
            [&] { return std::make_unique<State>(std::move(program), options); });
      })) {}

Session::Session(const Program& program, const SessionOptions& options)
    : state_(api::translate_errors(
          [&] { return std::make_unique<State>(api::copy_of(program), options); })) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

NamedTensors Session::run(const NamedTensors& inputs, const RunOptions& options) const {
  const std::vector<TensorInfo>& wanted = state_->inputs;
  std::vector<Tensor> ordered(wanted.size());
  api::translate_errors([&] {
    for (const auto& [name, tensor] : inputs) {
      const size_t index = std::ranges::find(wanted, name, &TensorInfo::name) - wanted.begin();
      if (index == wanted.size())
        ir::fail("the model has no input '", name, "'; its inputs are ", quoted_names(wanted));
      ir::require(ordered[index].dtype() == DType::kNone, "input '", name, "' is given twice");
      ordered[index] = tensor;
    }
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (ordered[i].dtype() == DType::kNone)
        ir::fail("input '", wanted[i].name, "' is missing; the model's inputs are ",
                 quoted_names(wanted));
    }
  });
  return run(ordered, options);
}

NamedTensors Session::run(const std::vector<Tensor>& inputs, const RunOptions& options) const {
  return api::translate_errors([&] {
    const std::vector<TensorInfo>& wanted = state_->admitted;
    if (inputs.size() != wanted.size()) {
      ir::fail("got ", inputs.size(), " inputs, but the model has ", wanted.size(), ": ",
               quoted_names(wanted));
    }
    std::vector<ir::Variable> variables;
    for (size_t i = 0; i < inputs.size(); ++i) {
      check_input(wanted[i], inputs[i]);
      variables.push_back(api::to_variable(inputs[i]));
    }
    exec::RunHooks hooks{options.cancelled};
    if (options.profile)
      hooks.profile = [&](const exec::StepTiming& timing) { options.profile(describe(timing)); };
    NamedTensors outputs;
    for (ir::Variable& output : state_->session.run(variables, hooks)) {
      output = without_unit_axes(std::move(output), state_->squeezed_axes[outputs.size()]);
      outputs.emplace_back(state_->outputs[outputs.size()].name, api::to_tensor(std::move(output)));
    }
    return outputs;
  });
}

const std::vector<TensorInfo>& Session::inputs() const { return state_->inputs; }
const std::vector<TensorInfo>& Session::outputs() const { return state_->outputs; }
const std::vector<Placement>& Session::placement() const { return state_->placement; }
int Session::threads() const { return static_cast<int>(state_->session.thread_count()); }
std::string Session::text() const {
  return ir::print_program(state_->session.program(), ir::Elements::kOfSmallTensors);
}
size_t Session::memory_held() const { return state_->session.workspaces().bytes_held(); }

void Session::release_memory() const {
  state_->session.workspaces().release_idle();
  exec::trim_heap();
}

Program optimize(const Program& program, const SessionOptions& options) {
  return api::translate_errors([&] {
    return api::wrap(
        exec::Compiler(options.device, options.options).optimize(api::copy_of(program)));
  });
}

Program run_passes(const Program& program, const std::vector<std::string>& passes,
                   const SessionOptions& options) {
  return api::translate_errors([&] {
    exec::Compiler compiler(options.device, options.options);
    std::unique_ptr<ir::Program> copy = api::copy_of(program);
    ir::Builder builder(*copy, compiler);
    // Passes trust types, and those in a file have not been checked yet.
    builder.refresh(*copy->body);
    for (const std::string& name : passes) compiler.run_pass(name, builder);
    return api::wrap(std::move(copy));
  });
}

}  // namespace oarlock
