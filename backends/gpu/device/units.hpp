// Kernels that only move elements see them as units of 1, 2, 4, 8 or 16 bytes.
#pragma once

#include "device/elements.hpp"

namespace oarlock::gpu {

// Calls `visit` with a value of that size.
template <class Visit>
void with_unit(int bytes, Visit visit) {
  if (bytes == 1) visit(uint8_t{});
  if (bytes == 2) visit(uint16_t{});
  if (bytes == 4) visit(uint32_t{});
  if (bytes == 8) visit(uint64_t{});
  if (bytes == 16) visit(Vector<uint32_t, 4>{});
}

}  // namespace oarlock::gpu
