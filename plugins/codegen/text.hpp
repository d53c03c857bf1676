// The pieces of generated text that come from a model's names and dtypes.
#pragma once

#include <string>
#include <string_view>

#include "oarlock/sdk/dtype.hpp"

namespace oarlock {

// A file of project/ or of the SDK; see cmake/EmbedFiles.cmake.
std::string_view embedded_file(std::string_view path);

namespace codegen {

// Lower-case words and numbers with one `_` between them, the last of them if there are very many.
// It may be empty, start with a digit or be a keyword, so callers put something before or after it.
std::string identifier_part(std::string_view name);

struct DTypeNames {
  DType dtype;
  std::string_view in_c;
  std::string_view in_loops;  // Empty if the loops have no arithmetic for it.
  std::string_view in_numpy;
};

const DTypeNames& names_of(DType dtype);

}  // namespace codegen
}  // namespace oarlock
