// The sets of input shapes that a project is generated for, each compiled on its own.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "oarlock/generate_cpp.h"
#include "oarlock/sdk/ir.hpp"

namespace oarlock::codegen {

// One for each input.
using InputShapes = std::vector<oar_input_shape>;

// Fails, and shows the flag to add, if a dimension is left unknown.
std::vector<InputShapes> list_variants(const oar_generate_request& request);

struct Port {
  std::string_view name;
  DType dtype;
  sdk::Dims dims;

  size_t bytes() const { return sdk::element_count(dims) * size_of(dtype); }
};

class Variant {
 public:
  Variant(const oar_generate_request& request, const InputShapes& shapes,
          std::span<const std::string> decomposed);

  const oar_compiled_info& info() const { return *info_; }
  // These three need a body.
  std::vector<Port> inputs() const;
  std::vector<Port> outputs() const;
  // Inputs, and then the outputs that the runtime gives for them.
  std::vector<sdk::Variable> run_sample(std::span<const oar_input_sample> samples) const;

 private:
  std::shared_ptr<oar_compiled> compiled_;
  const oar_compiled_info* info_;
};

}  // namespace oarlock::codegen
