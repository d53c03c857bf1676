#include "numbers.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "oarlock/sdk/tensor.hpp"

namespace oarlock::conformance {
namespace {

// Of a float dtype's significand, on a device that declares `precision_bits` for float32.
int significant_bits(DType dtype, int precision_bits) {
  if (dtype == DType::kF64) return 53;
  return std::min(precision_bits, dtype == DType::kF16 ? 11 : dtype == DType::kBF16 ? 8 : 24);
}

// Eight roundings at the declared precision, and 512 of the sums, whose order is free.
double tolerance(DType dtype, int precision_bits) {
  const int sum_bits = dtype == DType::kF64 ? 53 : 24;
  return std::ldexp(8, -significant_bits(dtype, precision_bits)) + std::ldexp(512, -sum_bits);
}

double rounded(double value, int bits) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, bits)), exponent - bits);
}

std::pair<double, double> interval_of(const Operand& operand) {
  if (operand.dtype == DType::kBool) return {0, 2};
  const bool is_unsigned = to_abi(operand.dtype).code == OAR_UINT;
  const std::pair usual = is_integer(operand.dtype) ? std::pair(-9.0, 10.0) : std::pair(-2.0, 2.0);
  const auto [low, high] = operand.interval.value_or(usual);
  return is_unsigned ? std::pair(std::max(low, 0.0), std::max(high, 1.0)) : std::pair(low, high);
}

// The element's bytes, from the lowest.
uint64_t bits_of(DType dtype, double value) {
  const auto narrow = static_cast<float>(value);
  if (dtype == DType::kF64) return std::bit_cast<uint64_t>(value);
  if (dtype == DType::kF32) return std::bit_cast<uint32_t>(narrow);
  if (dtype == DType::kF16) return float_to_f16(narrow);
  if (dtype == DType::kBF16) return float_to_bf16(narrow);
  return static_cast<int64_t>(std::floor(std::clamp(value, -0x1p62, 0x1p62)));
}

uint64_t bits_of(DType dtype, const std::string& word) {
  return is_float(dtype) ? bits_of(dtype, std::strtod(word.c_str(), nullptr))
                         : std::strtoull(word.c_str(), nullptr, 10);
}

double element(const Tensor& tensor, int64_t index) {
  const oar_tensor abi{.data = tensor.data(), .dtype = to_abi(tensor.dtype())};
  return sdk::Tensor(&abi).element<double>(index);
}

}  // namespace

Tensor make_tensor(const Operand& operand, uint32_t seed, int precision_bits) {
  const DType dtype = operand.dtype;
  if (to_abi(dtype).code == OAR_COMPLEX) sdk::unsupported("samples cannot be complex");
  const size_t count = sdk::element_count(operand.shape), size = size_of(dtype);
  const size_t page = getpagesize(), usable = (count * size + page - 1) / page * page;
  void* const mapping =
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  const std::shared_ptr<void> owner(mapping, [=](void* start) { munmap(start, usable + page); });
  char* const end = static_cast<char*>(mapping) + usable;
  char* const data = end - count * size;

  std::minstd_rand random(seed);
  random.discard(2);  // The first numbers of neighbouring seeds are alike.
  const auto [low, high] = interval_of(operand);
  for (size_t i = 0; i < count; ++i) {
    double drawn = low + (high - low) * std::ldexp(random(), -31);
    if (is_float(dtype)) drawn = rounded(drawn, significant_bits(dtype, precision_bits));
    const uint64_t bits =
        operand.elements ? bits_of(dtype, (*operand.elements)[i]) : bits_of(dtype, drawn);
    std::memcpy(data + i * size, &bits, size);
  }
  mprotect(mapping, usable, PROT_READ);
  mprotect(end, page, PROT_NONE);
  return Tensor::borrow(data, dtype, operand.shape, {}, owner);
}

std::string difference(const Tensor& got, const Tensor& want, int precision_bits) {
  const DType dtype = want.dtype();
  if (got.dtype() != dtype || got.shape() != want.shape()) {
    return cat("it is ", type_text(got.dtype(), got.shape()), ", not ",
               type_text(dtype, want.shape()));
  }
  const int64_t count = want.size();
  double scale = 1;
  for (int64_t i = 0; i < count && is_float(dtype); ++i) {
    if (const double value = element(want, i); std::isfinite(value)) {
      scale = std::max(scale, std::abs(value));
    }
  }
  const double allowed = scale * tolerance(dtype, precision_bits);
  const size_t size = size_of(dtype);
  for (int64_t i = 0; i < count; ++i) {
    if (std::memcmp(got.data<char>() + i * size, want.data<char>() + i * size, size) == 0) continue;
    const double a = element(got, i), b = element(want, i);
    if (is_float(dtype) && (std::abs(a - b) <= allowed || (std::isnan(a) && std::isnan(b))))
      continue;
    return cat("element ", i, " is ", a, ", not ", b,
               is_float(dtype) ? cat(" within ", static_cast<float>(allowed)) : "");
  }
  return {};
}

}  // namespace oarlock::conformance
