#include <limits>

#include "mutators.hpp"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace oarlock::fuzz {

int64_t edge_integer(Random& random, int64_t near) {
  constexpr int kBits[] = {4, 6, 7, 8, 15, 16, 20, 31, 31, 32, 48, 62, 63, 63};
  const uint64_t step = random.below(3) - 1;
  switch (random.below(5)) {
    case 0:
    case 1:
      return static_cast<int64_t>(random.below(11)) - 3;
    case 2:
      return static_cast<int64_t>(step == 0 ? -static_cast<uint64_t>(near) : near + step);
    default: {
      const uint64_t power = uint64_t{1} << random.pick(kBits);
      return static_cast<int64_t>((random.one_in(3) ? -power : power) + step);
    }
  }
}

double edge_real(Random& random) {
  using Limits = std::numeric_limits<double>;
  constexpr double kReals[] = {0,
                               0,
                               1e-40,
                               1e-9,
                               0.01,
                               0.5,
                               1,
                               1.5,
                               2,
                               1000,
                               3e9,
                               1e19,
                               3e38,
                               Limits::infinity(),
                               Limits::quiet_NaN()};
  return (random.one_in(3) ? -1 : 1) * random.pick(kReals);
}

std::string mutate_bytes(std::string input) {
  constexpr size_t kRoomToGrow = 32;
  const size_t size = input.size();
  input.resize(size + kRoomToGrow);
  input.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(input.data()), size, input.size()));
  return input;
}

}  // namespace oarlock::fuzz
