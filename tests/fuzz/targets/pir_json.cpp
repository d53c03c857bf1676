#include "harness.hpp"
#include "models.hpp"
#include "mutators.hpp"
#include "oarlock/static_io.hpp"

namespace oarlock::fuzz {

void test(std::string_view input) {
  Program program = deserialize_graph(input);
  make_up_parameters(program);
  exercise(program, input, {".pdmodel", ".json"});
}

std::string mutate(std::string input, std::string_view other, Random& random) {
  return mutate_tokens(std::move(input), other, random);
}

}  // namespace oarlock::fuzz
