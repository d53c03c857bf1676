// EmitCpp: generated code makes the same drivers as the backend does, from copies of their sources.
#pragma once

#include "oarlock/sdk/emit_cpp.hpp"

namespace oarlock::cpu {

// For the cpu dialect, and for the tensor operators that this backend's kernels have taken.
bool emit_cpp(sdk::EmitQuery& query);
bool emit_convolution(sdk::EmitQuery& query);

// Copies a file into the project, with all that it needs. Paths start at this backend's folder.
void add_sources(sdk::EmitQuery& query, std::string_view path);
// Likewise for a header, which the generated code then includes.
void include(sdk::EmitQuery& query, std::string_view header);

// Includes drivers/NAME.hpp, and calls the kernel that it makes from `description`.
void call_driver(sdk::EmitQuery& query, std::string_view name, std::string_view description,
                 size_t operand_count, bool packs_weights = false);

// A designated initialiser.
class Fields {
 public:
  void add(std::string_view name, std::string_view text) {
    text_ += cat(text_.empty() ? "" : std::exchange(separator_, ", "), ".", name, " = ", text);
  }
  void break_line() { separator_ = ",\n         "; }
  template <class Number>
  void add_unless(Number usual, std::string_view name, Number value) {
    if (value != usual) add(name, sdk::cpp_literal(value));
  }
  std::string text() const { return cat("{", text_, "}"); }

 private:
  std::string text_;
  const char* separator_ = ", ";
};

}  // namespace oarlock::cpu
