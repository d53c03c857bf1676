#include "oarlock/session.hpp"

#include <algorithm>

#include "api/bridge.hpp"
#include "api/compilations.hpp"
#include "api/fork_delay.hpp"
#include "api/trim_heap.hpp"
#include "ir/load_memory.hpp"
#include "ir/printer.hpp"
#include "plugin/formats.hpp"
#include "plugin/loader.hpp"

namespace oarlock {
namespace {

std::string quoted_names(const std::vector<TensorInfo>& ports) {
  std::vector<std::string> names;
  for (const TensorInfo& port : ports) names.push_back(cat("'", port.name, "'"));
  return names.empty() ? "none" : ir::comma_separated(names);
}

// Loose inputs admit any size, but users want to see the sizes that the model was made for.
std::vector<TensorInfo> as_declared(std::vector<TensorInfo> ports,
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

// The same options, with the timeout as part of `cancelled`.
RunOptions with_timer_started(const RunOptions& options) {
  using Clock = std::chrono::steady_clock;
  const std::chrono::duration<double> timeout = options.timeout.value_or(Clock::duration::max());
  ir::require(timeout.count() >= 0, "timeout cannot be ", timeout.count(), " seconds");
  const auto cancelled = [&options, timeout, start = Clock::now()] {
    if (Clock::now() - start < timeout) return options.cancelled && options.cancelled();
    throw Error(ErrorCode::kCancelled,
                cat("the run was cancelled after its timeout of ", timeout.count(), " s"));
  };
  return {.cancelled = cancelled, .profile = options.profile};
}

}  // namespace

struct Session::State {
  State(std::unique_ptr<ir::Program> program, const SessionOptions& options)
      : inputs(api::ports_of(*program, ir::builtin().input)),
        outputs(api::ports_of(*program, ir::builtin().output)),
        compilations(std::move(program), options) {
    for (const auto& compiled : compilations.all()) {
      inputs = as_declared(compiled->inputs, inputs);
      outputs =
          as_declared(api::ports_of(compiled->session.program(), ir::builtin().output), outputs);
    }
    for (size_t i = 0; i < inputs.size(); ++i) input_indices[inputs[i].name] = i;
  }

  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::unordered_map<std::string_view, size_t> input_indices;
  api::Compilations compilations;
};

std::shared_ptr<const api::CompiledModel> api::latest_compilation(const Session& session) {
  const auto all = session.state().compilations.all();
  return all.empty() ? nullptr : all[0];
}

Session::Session(const std::filesystem::path& model, const SessionOptions& options)
    : state_(api::translate_errors([&] {
        const api::ForkDelay delay;
        plugin::load_default_plugins();
        const ir::LoadMemory memory;
        std::unique_ptr<ir::Program> program = plugin::read_program(model, {});
        return ir::with_context(
            [&] { return model.string(); },
            [&] { return std::make_unique<State>(std::move(program), options); });
      })) {}

Session::Session(const Program& program, const SessionOptions& options)
    : state_(api::translate_errors([&] {
        const api::ForkDelay delay;
        return std::make_unique<State>(api::copy_of(program), options);
      })) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

NamedTensors Session::run(const NamedTensors& inputs, const RunOptions& options) const {
  const std::vector<TensorInfo>& wanted = state_->inputs;
  std::vector<Tensor> ordered(wanted.size());
  api::translate_errors([&] {
    for (const auto& [name, tensor] : inputs) {
      const auto found = state_->input_indices.find(name);
      if (found == state_->input_indices.end())
        ir::fail("the model has no input '", name, "'; its inputs are ", quoted_names(wanted));
      const size_t index = found->second;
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
    if (options.timeout) return run(inputs, with_timer_started(options));
    const std::vector<TensorInfo>& wanted = state_->inputs;
    if (inputs.size() != wanted.size()) {
      ir::fail("got ", inputs.size(), " inputs, but the model has ", wanted.size(), ": ",
               quoted_names(wanted));
    }
    NamedTensors outputs;
    for (Tensor& output : state_->compilations.run(inputs, options))
      outputs.emplace_back(state_->outputs[outputs.size()].name, std::move(output));
    return outputs;
  });
}

const std::vector<TensorInfo>& Session::inputs() const { return state_->inputs; }
const std::vector<TensorInfo>& Session::outputs() const { return state_->outputs; }
int Session::threads() const { return static_cast<int>(state_->compilations.thread_count()); }

std::vector<Placement> Session::placement() const {
  const auto latest = api::latest_compilation(*this);
  return latest ? latest->placement : std::vector<Placement>();
}

Target Session::target() const {
  const exec::Backend& backend = state_->compilations.backend();
  const oar_target& target = backend.target();
  return {backend.name(), target.device_name ? target.device_name : "", target.precision_bits,
          (target.flags & OAR_TARGET_FIXED_SHAPES) != 0};
}

std::string Session::text() const {
  const auto latest = api::latest_compilation(*this);
  if (!latest) return {};
  return ir::print_program(latest->session.program(), ir::Elements::kOfSmallTensors);
}

size_t Session::memory_held() const {
  size_t bytes = 0;
  for (const auto& compiled : state_->compilations.all())
    bytes += compiled->session.workspaces().bytes_held();
  return bytes;
}

void Session::release_memory() const {
  for (const auto& compiled : state_->compilations.all())
    compiled->session.workspaces().release_idle();
  api::trim_heap();
}

}  // namespace oarlock
