// The values of stored tensors.
#pragma once

#include <filesystem>
#include <map>

#include "model.pb.h"
#include "oarlock/sdk/tensor.hpp"

namespace oarlock::onnx_model {

// The files that hold one model's external data.
struct DataFiles {
  const char* model_path;  // Null for a model that was given as bytes, which can have none.
  std::map<std::filesystem::path, uint64_t> bytes_read;
};

sdk::Variable read_tensor(const wire::Tensor& stored, DataFiles& files);

}  // namespace oarlock::onnx_model
