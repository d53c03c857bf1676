#include "api/compiled_model.hpp"

#include <algorithm>

#include "api/bridge.hpp"
#include "api/squeezed_output.hpp"
#include "api/trim_heap.hpp"

namespace oarlock::api {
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

ir::Variable squeezed(ir::Variable output, const ir::Attribute* axes) {
  if (!axes) return output;
  const auto kept = without_unit_axes(output.tensor().dims(), axes->items<int64_t>());
  return output.view(output.tensor().dtype(), Ints(kept));
}

void check_device(const TensorInfo& wanted, Device given, const exec::Backend& chosen) {
  // DLPack's type tells GPUs apart, but not other devices.
  const bool is_chosen =
      given.type == chosen.device().type && given.index == chosen.device().index &&
      (given.type != OAR_DEVICE_OTHER || !given.backend || given.backend == chosen.name());
  if (given.is_host() || is_chosen) return;
  ir::fail("input '", wanted.name, "' is on ",
           given.backend ? given.backend : cat("DLPack device ", given.type), ":", given.index,
           ", but the session runs on ", chosen.name(), ":", chosen.device().index);
}

// Another library's tensor names no backend, and one is needed if it must be made dense.
Tensor on_backend(const Tensor& tensor, const exec::Backend& backend) {
  const Device device = tensor.device();
  if (device.is_host() || device.backend) return tensor;
  return Tensor::borrow(tensor.data(), tensor.dtype(), tensor.shape(), tensor.strides(),
                        tensor.state(), {device.type, device.index, backend.name().c_str()});
}

}  // namespace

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

CompiledModel::CompiledModel(std::unique_ptr<ir::Program> program, const exec::Settings& settings,
                             const std::shared_ptr<exec::Compiler>& compiler)
    : session(std::move(program), settings, compiler),
      inputs(ports_of(session.program(), ir::builtin().input)),
      chosen_(compiler->backends().chosen()) {
  session.program().body->walk([&](const ir::Operation& op) {
    if (op.record == ir::builtin().output) squeezed_axes_.push_back(op.attr("squeeze"));
    const auto placed = session.placements().find(&op);
    if (placed != session.placements().end()) placement.push_back(describe(op, &placed->second));
  });
  trim_heap();
}

std::vector<Tensor> CompiledModel::run(const std::vector<Tensor>& tensors,
                                       const RunOptions& options) const {
  std::vector<ir::Variable> variables;
  for (size_t i = 0; i < tensors.size(); ++i) {
    check_input(inputs[i], tensors[i]);
    check_device(inputs[i], tensors[i].device(), chosen_);
    variables.push_back(to_variable(on_backend(tensors[i], chosen_)));
  }
  exec::RunHooks hooks{options.cancelled};
  if (options.profile)
    hooks.profile = [&](const exec::StepTiming& timing) { options.profile(describe(timing)); };
  std::vector<Tensor> outputs;
  for (ir::Variable& output : session.run(variables, hooks)) {
    exec::mark_shared(output);
    outputs.push_back(to_tensor(squeezed(std::move(output), squeezed_axes_[outputs.size()]),
                                chosen_.name().c_str()));
  }
  return outputs;
}

}  // namespace oarlock::api
