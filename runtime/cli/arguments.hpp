// What the command line said. Each command reads the fields that it offers.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "oarlock/session.hpp"

namespace oarlock::cli {

// Ends the program with status 2.
class UsageError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

struct Arguments {
  std::string model;
  std::string weights;
  SessionOptions session;
  RunOptions run;

  std::vector<std::string> input_files;  // NAME=FILE, or FILE for a model's only input.
  std::string input_archive;
  std::map<std::string, Shape> shapes;  // The empty name stands for every input.
  std::map<std::string, std::vector<Shape>> variants;

  std::string output;
  bool json = false;

  bool placement = false;
  bool text = false;
  bool expand = false;
  std::vector<std::string> passes;
  bool print_after_each = false;
  std::optional<int> runs;
  bool profile = false;
  std::string trace;
  std::optional<double> tolerance;
  std::string name;  // Of a plugin, of generated code, or of a folder of the install.
  std::string kind;  // Of a new plugin.
  std::vector<std::string> only;
  std::chrono::seconds case_timeout{120};
  std::vector<std::string> program;  // With its arguments.
};

}  // namespace oarlock::cli
