#pragma once

#include <string>

#include "emulator/api.hpp"

namespace oarlock::gpu::emulator {

// Thrown inside the library, and returned as a status from its calls.
struct Failure {
  emulatedError_t status;
  std::string text;
};

inline void expect(bool condition, const char* text,
                   emulatedError_t status = emulatedErrorInvalidValue) {
  if (!condition) throw Failure{status, text};
}

}  // namespace oarlock::gpu::emulator
