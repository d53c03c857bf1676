// One compilation of a session's model, in the terms of the application API.
#pragma once

#include "exec/session.hpp"
#include "oarlock/session.hpp"

namespace oarlock::api {

class CompiledModel {
 public:
  CompiledModel(std::unique_ptr<ir::Program> program, const exec::Settings& settings,
                const std::shared_ptr<exec::Compiler>& compiler);

  // Takes as many inputs as the model has.
  std::vector<Tensor> run(const std::vector<Tensor>& tensors, const RunOptions& options) const;

  const exec::Session session;
  const std::vector<TensorInfo> inputs;
  std::vector<Placement> placement;

 private:
  const exec::Backend& chosen_;
  std::vector<const ir::Attribute*> squeezed_axes_;  // Of each output; mostly null.
};

// Null if its backend needs fixed shapes and none has come yet.
std::shared_ptr<const CompiledModel> latest_compilation(const Session& session);

// Fails with a message that says which of dtype, rank and shape is wrong.
void check_input(const TensorInfo& wanted, const Tensor& given);

}  // namespace oarlock::api
