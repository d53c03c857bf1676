// Recognises a resize that only repeats pixels.
#pragma once

#include <optional>

#include "oarlock/sdk/ir.hpp"

namespace oarlock::cpu {

inline constexpr int64_t kMaxRepeat = 64;

// The factors of a resize that only repeats pixels. With other factors than powers of two, the
// operator's float arithmetic need not give the same sources as a division.
inline std::optional<sdk::Dims> repeat_of(sdk::Op resize) {
  if (!resize || resize.operand(0).rank() != 4 || resize.operand(1) ||
      resize.string_attr("kind") != "nearest" || resize.string_attr("rounding") != "floor" ||
      resize.string_attr("coordinates") != "asymmetric") {
    return std::nullopt;
  }
  sdk::Dims repeat;
  for (const double scale : resize.floats_attr("scales")) {
    int64_t factor = 1;
    while (factor < scale && factor < kMaxRepeat) factor *= 2;
    if (factor != scale) return std::nullopt;
    repeat.push_back(factor);
  }
  return repeat;
}

}  // namespace oarlock::cpu
