// The limit on operators, applied before a file is parsed.
#pragma once

#include <string_view>

namespace oarlock::onnx_model {

// A parsed node takes a hundred times its bytes. Damage is left for the parser to report.
void check_node_count(std::string_view file);

}  // namespace oarlock::onnx_model
