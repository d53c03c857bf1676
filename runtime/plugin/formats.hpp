// From what a user names as a model to the format that reads or writes it.
#pragma once

#include <filesystem>
#include <memory>

#include "ir/program.hpp"

namespace oarlock::plugin {

// `model` is a folder, a graph file or a path prefix. `weights` may be empty.
std::unique_ptr<ir::Program> read_program(const std::filesystem::path& model,
                                          const std::filesystem::path& weights);
std::unique_ptr<ir::Program> read_program_bytes(std::string_view graph, std::string_view weights,
                                                bool graph_only = false);
// The passes after which the format of this path is written from `tensor`. Null if the format
// writes programs as they are.
const char* export_passes(const std::filesystem::path& path);
void write_program(const ir::Program& program, const std::filesystem::path& path,
                   const oar_options* options);
// The graph file alone, in the format that has this suffix.
std::string write_graph_bytes(const ir::Program& program, std::string_view suffix);

}  // namespace oarlock::plugin
