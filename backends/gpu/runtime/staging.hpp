// Copies between pageable host memory and the device, through a pinned buffer. They go in pieces,
// so that the host copies one piece while the device moves another.
#pragma once

#include <array>

#include "runtime/calls.hpp"

namespace oarlock::gpu {

class Staging {
 public:
  explicit Staging(StreamHandle stream) : stream_(stream) {}

  // Waits only if the buffer is full.
  void to_device(void* to, const void* from, size_t bytes);
  void to_host(void* to, const void* from, size_t bytes);
  // The stream has been waited for.
  void note_idle() { used_ = 0; }

 private:
  static constexpr size_t kPieceBytes = 512 << 10;
  static constexpr size_t kMaxPieces = 32;

  // Afterwards the buffer has room for `bytes`, or is empty and at its largest.
  void make_room(size_t bytes);
  char* buffer() const { return static_cast<char*>(buffer_.get()); }

  StreamHandle stream_;
  PinnedMemory buffer_;
  size_t capacity_ = 0;
  size_t used_ = 0;  // By copies that may still be under way.
  std::array<Event, kMaxPieces> arrivals_;
};

}  // namespace oarlock::gpu
