#include "exec/arena_layout.hpp"

#include <algorithm>

#include "ir/variable.hpp"

namespace oarlock::exec {
namespace {

constexpr size_t kDeviceAlignment = 256;

struct Extent {
  size_t begin;
  size_t end;
  int32_t first_step;
  int32_t last_step;
};

}  // namespace

// Largest first, each at the lowest offset that is free for its whole life.
size_t lay_out_arena(std::span<Buffer> buffers, bool on_device) {
  std::vector<Buffer*> order;
  for (Buffer& buffer : buffers) {
    if (buffer.home == Buffer::kArena && buffer.on_device == on_device) order.push_back(&buffer);
  }
  std::ranges::sort(order, [](const Buffer* a, const Buffer* b) {
    return a->bytes != b->bytes ? a->bytes > b->bytes : a < b;
  });
  const size_t alignment = on_device ? kDeviceAlignment : kAlignment;
  std::vector<Extent> placed;  // By offset.
  placed.reserve(order.size());
  size_t total = 0;
  for (Buffer* buffer : order) {
    // On a device a gap follows each, so that a checker can tell an overrun from a neighbour's use.
    const size_t bytes = (buffer->bytes + on_device + alignment - 1) / alignment * alignment;
    size_t offset = 0;
    for (const Extent& other : placed) {
      if (other.begin >= offset + bytes) break;
      if (other.first_step <= buffer->last_step && buffer->first_step <= other.last_step)
        offset = std::max(offset, other.end);
    }
    buffer->offset = offset;
    placed.insert(std::ranges::upper_bound(placed, offset, {}, &Extent::begin),
                  {offset, offset + bytes, buffer->first_step, buffer->last_step});
    total = std::max(total, offset + bytes);
  }
  return total;
}

}  // namespace oarlock::exec
