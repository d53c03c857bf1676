// What a fuzz target defines, and what it may call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iterator>
#include <random>
#include <span>
#include <string>
#include <string_view>

namespace oarlock::fuzz {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  // 0 if `count` is.
  size_t below(size_t count) { return count == 0 ? 0 : engine_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class Range>
  auto& pick(Range& choices) {
    return choices[below(std::size(choices))];
  }

 private:
  std::mt19937_64 engine_;
};

// Each target defines these two. `test` is called through `attempt`. `other` is another input of
// the corpus, to take parts from.
void test(std::string_view input);
std::string mutate(std::string input, std::string_view other, Random& random);

// False if `body` refuses its input. An internal error or a foreign exception is also reported.
bool attempt(const std::function<void()>& body);
// Makes the current input a finding. Under the runner the fuzzing goes on.
void report(std::string_view what);

// A folder of this process's own.
const std::filesystem::path& scratch_folder();

inline std::span<const std::byte> as_bytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

}  // namespace oarlock::fuzz
