#include "runtime/staging.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace oarlock::gpu {
namespace {

constexpr size_t kSmallestBuffer = 4096;
constexpr size_t kAlignment = 256;

size_t aligned(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

}  // namespace

void Staging::make_room(size_t bytes) {
  if (used_ + bytes <= capacity_) return;
  // Large enough for all of this run's copies, so that the next run need not wait here.
  const size_t wanted =
      std::clamp(std::bit_ceil(used_ + bytes), kSmallestBuffer, kPieceBytes * kMaxPieces);
  if (used_ > 0) GPU_CALL(StreamSynchronize, stream_);
  used_ = 0;
  if (wanted <= capacity_) return;
  buffer_ = new_pinned_memory(wanted);
  capacity_ = wanted;
}

void Staging::to_device(void* to, const void* from, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    make_room(bytes - done);
    for (const size_t end = std::min(bytes, done + capacity_ - used_); done < end;) {
      const size_t piece = std::min(end - done, kPieceBytes);
      char* staged = buffer() + used_;
      std::memcpy(staged, static_cast<const char*>(from) + done, piece);
      used_ += aligned(piece);
      GPU_CALL(MemcpyAsync, static_cast<char*>(to) + done, staged, piece,
               GPU_API(MemcpyHostToDevice), stream_);
      done += piece;
    }
  }
}

void Staging::to_host(void* to, const void* from, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    make_room(bytes - done);
    const size_t round = std::min(bytes - done, capacity_ - used_);
    const char* source = static_cast<const char*>(from) + done;
    char* staged = buffer() + used_;
    used_ += aligned(round);
    for (size_t start = 0; start < round; start += kPieceBytes) {
      Event& arrival = arrivals_[start / kPieceBytes];
      if (!arrival) arrival = new_event();
      GPU_CALL(MemcpyAsync, staged + start, source + start, std::min(round - start, kPieceBytes),
               GPU_API(MemcpyDeviceToHost), stream_);
      GPU_CALL(EventRecord, arrival.get(), stream_);
    }
    for (size_t start = 0; start < round; start += kPieceBytes) {
      GPU_CALL(EventSynchronize, arrivals_[start / kPieceBytes].get());
      std::memcpy(static_cast<char*>(to) + done + start, staged + start,
                  std::min(round - start, kPieceBytes));
    }
    done += round;
  }
}

}  // namespace oarlock::gpu
