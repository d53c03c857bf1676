// Generating a standalone C++ project for a model.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "oarlock/session.hpp"

namespace oarlock {

struct CodegenOptions {
  // Starts the names of the project's header, functions and targets, once made an identifier.
  std::string name = "net";
  // Several shapes for an input give several variants: the first shapes of all inputs go together,
  // and so on. An input with one shape has it in all. The empty name stands for every input.
  std::map<std::string, std::vector<Shape>> shapes;
  // Inputs for the self-test, in place of made-up ones. They also give the shapes that are missing.
  NamedTensors samples;
  std::string device = "cpu";
  Options options;
};

// Writes the whole project, or nothing. `folder` must be new, empty, or hold only an earlier
// project as it was generated.
OARLOCK_API void codegen(const Program& program, const std::filesystem::path& folder,
                         const CodegenOptions& options = {});

// What a model at this path is called: its file's stem, or its folder if that stem says nothing.
OARLOCK_API std::string model_name(const std::filesystem::path& model);

}  // namespace oarlock
