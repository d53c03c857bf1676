// Picks the instruction set at run time.
//
// Every .cpp file of this folder is compiled once for each instruction set. It exports a table of
// function pointers by specialising `kernels_for`, and callers reach it through `kernels`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

namespace oarlock::cpu {

// The baseline has 128-bit vectors: SSSE3 on x86-64 and NEON on AArch64.
enum class Isa { kBaseline, kAvx2, kAvx512 };

// A bit for each instruction set that is compiled in. Generated projects may leave some out.
#if defined(OARLOCK_BUILT_ISAS)
inline constexpr unsigned kBuiltIsas = OARLOCK_BUILT_ISAS;
#elif defined(__x86_64__)
inline constexpr unsigned kBuiltIsas = 0b111;
#else
inline constexpr unsigned kBuiltIsas = 0b001;
#endif

constexpr bool is_built(Isa isa) { return (kBuiltIsas >> static_cast<int>(isa) & 1) != 0; }

inline Isa best_built_up_to(Isa limit) {
  for (const Isa isa : {Isa::kAvx512, Isa::kAvx2, Isa::kBaseline}) {
    if (isa <= limit && is_built(isa)) return isa;
  }
  throw std::runtime_error(
      "the kernels were built only for instruction sets that this processor lacks");
}

inline Isa supported_isa() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("ssse3")) throw std::runtime_error("the cpu backend needs SSSE3");
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (avx2) return avx512 ? Isa::kAvx512 : Isa::kAvx2;
#endif
  return Isa::kBaseline;
}

inline Isa parse_isa_cap(std::string_view name) {
  if (name.empty() || name == "avx512") return Isa::kAvx512;
  if (name == "avx2") return Isa::kAvx2;
  if (name == "baseline") return Isa::kBaseline;
  throw std::invalid_argument("OARLOCK_MAX_ISA is '" + std::string(name) +
                              "'; it must be avx512, avx2 or baseline");
}

// Settled at the first call, because packed weights fit only the kernels that they were packed for.
inline Isa active_isa() {
  static const Isa isa = [] {
    const char* cap = std::getenv("OARLOCK_MAX_ISA");
    return best_built_up_to(std::min(supported_isa(), parse_isa_cap(cap ? cap : "")));
  }();
  return isa;
}

template <class Table, Isa kTarget>
const Table& kernels_for();

template <class Table>
const Table& kernels() {
  [[maybe_unused]] const Isa isa = active_isa();
  if constexpr (is_built(Isa::kAvx512)) {
    if (isa == Isa::kAvx512) return kernels_for<Table, Isa::kAvx512>();
  }
  if constexpr (is_built(Isa::kAvx2)) {
    if (isa == Isa::kAvx2) return kernels_for<Table, Isa::kAvx2>();
  }
  return kernels_for<Table, static_cast<Isa>(__builtin_ctz(kBuiltIsas))>();
}

// For rows of so few floats that the widest vectors would never be more than half full.
template <class Table>
const Table& kernels_for_rows_of([[maybe_unused]] int64_t floats) {
  if constexpr (is_built(Isa::kAvx2)) {
    if (floats <= 8 && active_isa() == Isa::kAvx512) return kernels_for<Table, Isa::kAvx2>();
  }
  return kernels<Table>();
}

}  // namespace oarlock::cpu
