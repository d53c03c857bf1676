#include "device/conversion.hpp"
#include "device/scalars.hpp"

namespace oarlock::gpu {
namespace {

// Keeps a trace of lost bits in the last place, so that a second rounding is still correct.
GPU_DEVICE float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const auto bits = bit_cast<uint32_t>(nearest);
  if (nearest == value || is_nan(value) || (bits & 1) != 0) return nearest;
  return bit_cast<float>(std::fabs(value) > std::fabs(nearest) ? bits + 1 : bits - 1);
}

template <class T>
struct Convert : Cast {
  static constexpr int kThreads = 256;

  GPU_DEVICE void operator()() const {
    const int item = item_index<kThreads>();
    if (item >= nest.count) return;
    const auto at = nest.locate(item);
    write(at.of[1], load<T>(x, at.of[0]));
  }

  GPU_DEVICE void write(int offset, T value) const {
    if (y.type == Element::kF32) return store(y, offset, static_cast<float>(value));
    if (y.type == Element::kF64) return store(y, offset, static_cast<double>(value));
    if (holds_floats(y.type)) return store(y, offset, round_to_odd(static_cast<double>(value)));
    if (!kIsFloat<T> || y.type == Element::kBool) return store(y, offset, value);
    const double bounded = clamped(static_cast<double>(value), lowest, highest);
    if (y.type == Element::kU64) return store(y, offset, from_double<uint64_t>(bounded));
    store(y, offset, from_double<int64_t>(bounded));
  }
};

template <class T>
struct Count : Progression<T> {
  static constexpr int kThreads = 256;

  GPU_DEVICE void operator()() const {
    const int item = item_index<kThreads>();
    if (item >= this->count) return;
    store(this->y, item, plus(this->start, rounded_product<T>(item, this->step)));
  }
};

struct WriteList : ShortList {
  static constexpr int kThreads = 64;

  GPU_DEVICE void operator()() const {
    if (thread_index() < count) y[thread_index()] = values[thread_index()];
  }
};

}  // namespace

void launch_cast(Stream& stream, const Cast& cast) {
  const auto convert = [&]<class T>(T) { launch_over(stream, cast.nest.count, Convert<T>{cast}); };
  cast.x.type == Element::kU64 ? convert(uint64_t{}) : with_number_type(cast.x.type, convert);
}

void launch_progression(Stream& stream, const Progression<double>& progression) {
  launch_over(stream, progression.count, Count<double>{progression});
}

void launch_progression(Stream& stream, const Progression<int64_t>& progression) {
  launch_over(stream, progression.count, Count<int64_t>{progression});
}

void launch_short_list(Stream& stream, const ShortList& list) {
  launch_over(stream, list.count, WriteList{list});
}

}  // namespace oarlock::gpu
