// Debug and sanitized builds turn on Highway's assertions, which call this one function of its
// library. The backend uses only its headers.
#include <cstdio>
#include <cstdlib>

namespace hwy {

// NOLINTNEXTLINE(readability-identifier-naming, misc-use-internal-linkage)
[[noreturn]] void Abort(const char* file, int line, const char* /*format*/, ...) {
  std::fprintf(stderr, "%s:%d: an assertion of Highway failed\n", file, line);
  std::abort();
}

}  // namespace hwy
