// Denormals are slow, and every thread must treat them alike for a run to give the same bits.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace oarlock::sdk {

// Flushes them to zero and rounds to nearest on this thread while it lives.
class FlushDenormals {
 public:
  FlushDenormals() : outer_(read_mode()) { write_mode(kMode); }
  FlushDenormals(const FlushDenormals&) = delete;
  ~FlushDenormals() { write_mode(outer_); }

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kMode = 0x9fc0;  // FTZ, DAZ, and every exception masked.
  static uint64_t read_mode() { return _mm_getcsr(); }
  static void write_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kMode = uint64_t{1} << 24;  // FZ.
  static uint64_t read_mode() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  static constexpr uint64_t kMode = 0;
  static uint64_t read_mode() { return 0; }
  static void write_mode(uint64_t /*mode*/) {}
#endif

  uint64_t outer_;
};

}  // namespace oarlock::sdk
