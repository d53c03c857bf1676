#include "oarlock/sdk/half.hpp"

#include <doctest/doctest.h>

#include <cmath>

using namespace oarlock;

TEST_CASE("16-bit floats come back, and values midway go to the even neighbour") {
  const auto count_wrong = [](auto widen, auto narrow, uint16_t infinity) {
    int wrong = 0;
    for (uint16_t bits = 0; bits < infinity; ++bits) {
      const float value = widen(bits);
      wrong += narrow(value) != bits || narrow(-value) != (bits | 0x8000);
      if (bits + 1 == infinity) continue;
      const float midway = value + (widen(bits + 1) - value) / 2;
      wrong +=
          narrow(midway) != bits + bits % 2 || narrow(std::nextafter(midway, INFINITY)) != bits + 1;
    }
    return wrong + (narrow(INFINITY) != infinity) + !std::isnan(widen(narrow(NAN)));
  };
  CHECK(count_wrong(f16_to_float, float_to_f16, 0x7c00) == 0);
  CHECK(count_wrong(bf16_to_float, float_to_bf16, 0x7f80) == 0);
  CHECK(f16_to_float(0x3c00) == 1.0F);
  CHECK(f16_to_float(1) == 0x1p-24F);
  CHECK(float_to_f16(65519.0F) == 0x7bff);
  CHECK(float_to_f16(65520.0F) == 0x7c00);
}
