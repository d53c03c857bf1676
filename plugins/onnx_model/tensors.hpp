// The values of stored tensors.
#pragma once

#include "model.pb.h"
#include "oarlock/sdk/tensor.hpp"

namespace oarlock::onnx_model {

// `model_path` is null for a model that was given as bytes, which can have no external data.
sdk::Variable read_tensor(const wire::Tensor& stored, const char* model_path);

}  // namespace oarlock::onnx_model
