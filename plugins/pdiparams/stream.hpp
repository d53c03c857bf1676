// Sequential reads from a file or from memory.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace oarlock::pdiparams {

class Stream {
 public:
  // Fails unless `path` is a regular file that can be read.
  static Stream open(const std::string& path);
  // Borrows the bytes.
  static Stream over(std::string_view bytes) { return {-1, bytes.data(), bytes.size()}; }

  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  uint64_t remaining() const { return size_ - position_; }
  // Fails, saying that the file is cut short, unless that many bytes remain.
  void expect(uint64_t size) const;
  // A large part of a file goes from the kernel straight to `out`.
  void read(void* out, uint64_t size);
  std::string read(uint64_t size);
  // Up to `size` of the next bytes, which stay unread.
  std::string peek(uint64_t size) const;

 private:
  Stream(int descriptor, const char* memory, uint64_t size)
      : descriptor_(descriptor), memory_(memory), size_(size) {}
  void copy(char* out, uint64_t size) const;
  void copy_from_file(char* out, uint64_t size) const;

  int descriptor_;
  const char* memory_;
  uint64_t size_;
  uint64_t position_ = 0;
  // Read ahead, since each tensor's header is several small parts.
  mutable std::array<char, 4096> window_{};
  mutable uint64_t window_start_ = 0, window_end_ = 0;
};

}  // namespace oarlock::pdiparams
