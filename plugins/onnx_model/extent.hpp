// How much there is in a file, or in a part of one, measured before it is parsed or built.
#pragma once

#include <string_view>

#include "model.pb.h"

namespace oarlock::onnx_model {

// Of functions and subgraphs together.
inline constexpr int kMaxNesting = 64;
// A subgraph lies three messages below its graph, and a type needs a few more.
inline constexpr int kMaxMessageDepth = 3 * kMaxNesting + 16;

void check_nesting(int depth);

// All of these fail as soon as a count is past its limit, and leave damage to the parser.
struct Extent {
  static Extent of_file(std::string_view file);
  static Extent of(const wire::Function& function);
  static Extent of(const wire::Attribute& attribute);

  void add(const Extent& more);

  size_t operators = 0;  // Nodes, initialisers, inputs and outputs.
  size_t fields = 0;     // Names and messages. Each may take a hundred times its size once parsed.
  size_t bytes = 0;
};

}  // namespace oarlock::onnx_model
