#include "oarlock/sdk/plugin.hpp"

#include "oarlock/training.h"
#include "operators.hpp"

namespace {

int32_t is_fixed(void* /*data*/, const oar_op* op, size_t operand) {
  // Each operator with the first of its operands that are statistics or settings.
  static constexpr std::pair<std::string_view, size_t> kFirstFixed[] = {
      {"onnx.BatchNormalization", 3},
      {"onnx.Clip", 1},
      {"onnx.DequantizeLinear", 1},
      {"onnx.Dropout", 1},
      {"onnx.OneHot", 0},
      {"onnx.Pad", 1},
      {"onnx.Pow", 1},
      {"onnx.QuantizeLinear", 1},
      {"onnx.Range", 0},
      {"onnx.Resize", 1},
      {"onnx.Upsample", 1}};
  for (const auto& [name, first] : kFirstFixed) {
    if (oarlock::sdk::Op(op).is(name)) return operand >= first;
  }
  return 0;
}

constexpr oar_training kTraining{sizeof kTraining, nullptr, is_fixed};

}  // namespace

OARLOCK_PLUGIN("onnx", "0.1.0", registrar) {
  using namespace oarlock::onnx;
  registrar.add_dialect({.name = "onnx",
                         .doc = "The operators of ONNX's default domain.",
                         .flags = OAR_DIALECT_SOURCE});
  registrar.add_interface("onnx", OAR_TRAINING_INTERFACE, OAR_TRAINING_MAJOR, &kTraining);
  Operators ops(registrar);
  for (const auto add :
       {add_activations, add_arithmetic, add_attention, add_control_flow, add_convolutions,
        add_creation, add_einsum, add_indexing, add_losses, add_matrices, add_normalisation,
        add_pooling, add_quantisation, add_recurrent, add_reductions, add_resampling, add_shapes}) {
    add(ops);
  }
  add_suppression(registrar);
}
