#include "convert.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "scalars.hpp"

namespace oarlock::reference {
namespace {

template <class T>
constexpr T* kTag = nullptr;

// Calls `visitor` with the tag of the dtype's elements, if it is convertible.
template <class Visitor>
void visit(DType dtype, Visitor visitor) {
  if (dtype == DType::kBool) visitor(kTag<Bool>);
  if (dtype == DType::kU8) visitor(kTag<uint8_t>);
  if (dtype == DType::kU16) visitor(kTag<uint16_t>);
  if (dtype == DType::kU32) visitor(kTag<uint32_t>);
  if (dtype == DType::kU64) visitor(kTag<uint64_t>);
  if (dtype == DType::kI8) visitor(kTag<int8_t>);
  if (dtype == DType::kI16) visitor(kTag<int16_t>);
  if (dtype == DType::kI32) visitor(kTag<int32_t>);
  if (dtype == DType::kI64) visitor(kTag<int64_t>);
  if (dtype == DType::kF16) visitor(kTag<F16>);
  if (dtype == DType::kBF16) visitor(kTag<BF16>);
  if (dtype == DType::kF32) visitor(kTag<float>);
  if (dtype == DType::kF64) visitor(kTag<double>);
}

// `Wide` holds every value of the source exactly. Going through it takes far fewer loops.
template <class Wide>
void convert_through(DType from, const void* source, DType to, void* target, int64_t count) {
  constexpr int64_t kChunk = 256;
  Wide wide[kChunk];
  for (int64_t first = 0; first < count; first += kChunk) {
    const int64_t length = std::min(kChunk, count - first);
    visit(from, [&]<class T>(T*) {
      const T* x = static_cast<const T*>(source) + first;
      for (int64_t i = 0; i < length; ++i) wide[i] = static_cast<Wide>(x[i]);
    });
    visit(to, [&]<class T>(T*) {
      T* y = static_cast<T*>(target) + first;
      for (int64_t i = 0; i < length; ++i) y[i] = narrow<T>(wide[i]);
    });
  }
}

}  // namespace

bool is_convertible(DType dtype) {
  bool found = false;
  visit(dtype, [&](auto*) { found = true; });
  return found;
}

void convert(DType from, const void* source, DType to, void* target, int64_t count) {
  if (is_float(from)) {
    convert_through<double>(from, source, to, target, count);
  } else if (from == DType::kU64) {
    convert_through<uint64_t>(from, source, to, target, count);
  } else {
    convert_through<int64_t>(from, source, to, target, count);
  }
}

double lowest_of(DType dtype) {
  if (dtype == DType::kF16) return f16_to_float(0xfbff);
  if (dtype == DType::kBF16) return bf16_to_float(0xff7f);
  if (dtype == DType::kF32) return std::numeric_limits<float>::lowest();
  return std::numeric_limits<double>::lowest();
}

}  // namespace oarlock::reference
