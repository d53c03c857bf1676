// The parts of a saved model apart: a pruned program, its graph alone, and Paddle's tensor streams.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "oarlock/program.hpp"

namespace oarlock {

// What computes `fetches` from `feeds`, in their order, with only the parameters and feeds that it
// needs. A name is that of an input, an output, or the location of an operation outside any region.
OARLOCK_API Program prune(const Program& program, const std::vector<std::string>& feeds,
                          const std::vector<std::string>& fetches);

// The name of the format that read the program, such as "pdmodel".
OARLOCK_API std::string format_of(const Program& program);
// The parameters that belong to no layer.
OARLOCK_API std::vector<std::string> optimizer_state_of(const Program& program);

// The graph file in the format with this suffix. A graph with unknown operators, such as a training
// program, can be had only in its own format.
OARLOCK_API std::string serialize_graph(const Program& program, std::string_view suffix);
// Its parameters have no values until they are set.
OARLOCK_API Program deserialize_graph(std::string_view graph);

// The contents of a .pdiparams file, which has no names.
OARLOCK_API std::vector<Tensor> read_tensor_stream(std::string_view bytes);
OARLOCK_API std::string write_tensor_stream(const std::vector<Tensor>& tensors);

}  // namespace oarlock
