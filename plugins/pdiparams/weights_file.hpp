// A model's weights: one file that holds them in the order of their names, or one file for each.
#pragma once

#include <span>
#include <string>

#include "oarlock/paddle/weights.h"
#include "oarlock/sdk/plugin.hpp"

namespace oarlock::pdiparams {

// Where Paddle keeps the weights of this graph file.
std::string combined_path_for(const std::string& graph_path);

void read_weights(const oar_source& source, std::span<const oar_paddle_weight> weights,
                  sdk::Builder& builder);
void write_weights(sdk::Program program, sdk::Sink& sink);

// Tensors without a graph, and so without names. LoD is dropped.
sdk::Variable parse_stream(std::string_view bytes);
sdk::Variable format_record(sdk::Tensor tensor);

}  // namespace oarlock::pdiparams
