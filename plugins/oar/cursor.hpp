// Reading the graph section. Every count is bounded by the bytes that are left.
#pragma once

#include "layout.hpp"

namespace oarlock::oar {

template <class... Parts>
void require_sound(bool condition, const Parts&... parts) {
  require(condition, "the file is corrupt: ", parts...);
}

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  size_t bytes_left() const { return rest_.size(); }

  // Unsigned LEB128.
  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      require_sound(!rest_.empty(), "the graph ends early");
      const auto byte = static_cast<uint8_t>(rest_[0]);
      require_sound(shift < 63 || byte <= 1, "a number has more than 64 bits");
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
  }

  // Of items that take a byte or more each.
  size_t count() {
    const uint64_t value = number();
    require_sound(value <= rest_.size(), "a list is longer than the graph");
    return value;
  }

  std::string_view text() {
    const size_t size = count();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

 private:
  std::string_view rest_;
};

}  // namespace oarlock::oar
