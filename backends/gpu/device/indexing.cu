#include "device/indexing.hpp"
#include "device/scalars.hpp"
#include "device/units.hpp"

namespace oarlock::gpu {
namespace {

constexpr uint64_t kNowhere = UINT64_MAX;

// Where a pick's run starts, or -1 after reporting a bad index.
GPU_DEVICE int address_of(const Addressing& addressing, int pick) {
  const auto at = addressing.picks.locate(pick);
  int address = at.of[0];
  for (int i = 0; i < addressing.depth; ++i) {
    const auto index = load<int64_t>(addressing.indices, at.of[1] + i);
    const int size = addressing.sizes[i];
    if (index < -size || index >= size) {
      addressing.out_of_range.raise(index, size);
      return -1;
    }
    address += static_cast<int>(index < 0 ? index + size : index) * addressing.strides[i];
  }
  return address;
}

template <class Unit>
struct GatherUnits : Gather {
  static constexpr int kThreads = 256;

  GPU_DEVICE void operator()() const {
    const int item = item_index<kThreads>();
    int pick = item;
    const int within = addressing.run.peel(pick);
    if (pick >= addressing.picks.count) return;
    const int address = address_of(addressing, pick);
    set_element<Unit>(y, item, address < 0 ? Unit{} : element_at<Unit>(x, address + within));
  }
};

struct ListAddresses : Scatter {
  static constexpr int kThreads = 256;

  GPU_DEVICE void operator()() const {
    const int pick = item_index<kThreads>();
    if (pick >= order.count) return;
    const int address = pick < addressing.picks.count ? address_of(addressing, pick) : -1;
    order.entries[pick] = {address < 0 ? kNowhere : address, pick};
  }
};

// The first update of each address applies them all.
template <class T>
struct ApplyUpdates : Scatter {
  static constexpr int kThreads = 256;

  GPU_DEVICE void operator()() const {
    int place = item_index<kThreads>();
    const int within = addressing.run.peel(place);
    const int count = addressing.picks.count;
    if (place >= count) return;
    const uint64_t key = order.entries[place].key;
    if (key == kNowhere || (place > 0 && order.entries[place - 1].key == key)) return;
    const int offset = static_cast<int>(key) + within;
    T total = load<T>({y.data, y.type}, offset);
    for (; place < count && order.entries[place].key == key; ++place) {
      const auto pick = static_cast<int>(order.entries[place].position);
      total = combined(how, total, load<T>(updates, pick * addressing.run.value + within));
    }
    store(y, offset, total);
  }
};

int element_count(const Addressing& addressing) {
  return addressing.picks.count * addressing.run.value;
}

}  // namespace

void launch_gather(Stream& stream, const Gather& gather) {
  with_unit(gather.unit_bytes, [&]<class Unit>(Unit) {
    launch_over(stream, element_count(gather.addressing), GatherUnits<Unit>{gather});
  });
}

void launch_scatter(Stream& stream, const Scatter& scatter) {
  launch_over(stream, scatter.order.count, ListAddresses{scatter});
  launch_sort(stream, scatter.order);
  with_number_type(scatter.y.type, [&]<class T>(T) {
    launch_over(stream, element_count(scatter.addressing), ApplyUpdates<T>{scatter});
  });
}

}  // namespace oarlock::gpu
