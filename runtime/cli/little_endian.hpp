// Little-endian numbers in files, and refusing a file.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "oarlock/error.hpp"

namespace oarlock::cli {

static_assert(std::endian::native == std::endian::little);

[[noreturn]] inline void reject(const std::string& cause) {
  throw Error(ErrorCode::kInvalid, cause);
}

// Never reads past the end.
class ByteReader {
 public:
  ByteReader(std::string_view bytes, uint64_t position) : bytes_(bytes) { take(position); }

  std::string_view take(uint64_t count) {
    if (count > remaining()) reject("it is truncated or corrupt");
    position_ += count;
    return bytes_.substr(position_ - count, count);
  }
  uint64_t number(size_t width) {
    uint64_t value = 0;
    std::memcpy(&value, take(width).data(), width);
    return value;
  }
  size_t position() const { return position_; }
  size_t remaining() const { return bytes_.size() - position_; }

 private:
  std::string_view bytes_;
  size_t position_ = 0;
};

inline void append_number(std::string& out, uint64_t value, size_t width) {
  out.append(reinterpret_cast<const char*>(&value), width);
}

}  // namespace oarlock::cli
