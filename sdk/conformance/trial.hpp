// Runs one small program on the backend under test and on `reference`.
#pragma once

#include "checks.hpp"
#include "sample.hpp"

namespace oarlock::conformance {

// How operands enter a program.
enum class Binding {
  kInputs,
  kConstantWeights,  // All but the first are constants.
  kUnknownSizes,     // Inputs whose dimensions only a run tells.
};

struct Form {
  const char* name;
  Binding binding;
  Layout layout;
  bool runs_passes = false;
};

struct Trial {
  std::string label;
  std::vector<Operand> operands;  // %0, %1 and so on.
  std::string body;               // Lines of the text form. They define %y0, %y1 and so on.
  size_t result_count = 1;
  Form form;
  std::vector<size_t> known_axes;  // For each operand, how many of its last axes are never unknown.
  // As its author wrote it, so it must be valid. It also runs again, on other values, from two
  // threads at once, and until the heap stops growing.
  bool is_original = false;
  bool judge_decomposes = false;
  // Where `reference` refuses the inputs, so must the backend.
  bool must_refuse_alike = false;
};

// Reports the case and its verdict. Says nothing of one that is not valid.
void run_trial(const Subject& subject, const Trial& trial);

}  // namespace oarlock::conformance
