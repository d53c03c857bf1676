// Reading and writing elements. Kernels compute in float, double or a 64-bit integer and convert
// as they load and store, so that one compiled kernel serves many dtypes.
#pragma once

#include "device/layout.hpp"
#include "runtime/portable.hpp"

namespace oarlock::gpu {

using Quad = Vector<float, 4>;

template <class T>
inline constexpr bool kIsFloat = std::is_floating_point_v<T>;

template <class T>
inline constexpr Element kElementOf = std::is_same_v<T, float>     ? Element::kF32
                                      : std::is_same_v<T, double>  ? Element::kF64
                                      : std::is_same_v<T, int64_t> ? Element::kI64
                                                                   : Element::kU64;

GPU_HOST_DEVICE bool holds_floats(Element type) { return type <= Element::kF64; }

// These call `visit` with a value of the type that elements of `type` are computed in.
template <class Visit>
void with_float_type(Element type, Visit visit) {
  type == Element::kF64 ? visit(double{}) : visit(float{});
}
template <class Visit>
void with_number_type(Element type, Visit visit) {
  holds_floats(type) ? with_float_type(type, visit) : visit(int64_t{});
}

// For a kernel that gives each of `count` items a thread.
template <class Kernel>
void launch_over(Stream& stream, int64_t count, const Kernel& kernel) {
  launch(stream, {divide_up(count, Kernel::kThreads)}, kernel);
}
template <int kThreads>
GPU_DEVICE int item_index() {
  return block_x() * kThreads + thread_index();
}

template <class Stored>
GPU_DEVICE Stored element_at(const void* data, int offset) {
  return static_cast<const Stored*>(data)[offset];
}
template <class Stored, class T>
GPU_DEVICE void set_element(void* data, int offset, T value) {
  static_cast<Stored*>(data)[offset] = static_cast<Stored>(value);
}

// A float T goes with floats and truth values, and an integer T with integers and truth values.
template <class T>
GPU_DEVICE T load(Source x, int offset) {
  if (x.type == kElementOf<T>) return element_at<T>(x.data, offset);
  if (x.type == Element::kBool) return element_at<uint8_t>(x.data, offset) != 0;
  if constexpr (kIsFloat<T>) {
    if (x.type == Element::kF32) return element_at<float>(x.data, offset);
    if (x.type == Element::kF16) return static_cast<float>(element_at<Half>(x.data, offset));
    return static_cast<float>(element_at<BFloat16>(x.data, offset));
  } else {
    if (x.type == Element::kI32) return element_at<int32_t>(x.data, offset);
    if (x.type == Element::kU32) return element_at<uint32_t>(x.data, offset);
    if (x.type == Element::kI16) return element_at<int16_t>(x.data, offset);
    if (x.type == Element::kU16) return element_at<uint16_t>(x.data, offset);
    if (x.type == Element::kI8) return element_at<int8_t>(x.data, offset);
    if (x.type == Element::kU8) return element_at<uint8_t>(x.data, offset);
    return element_at<T>(x.data, offset);
  }
}

template <class T>
GPU_DEVICE void store(Target y, int offset, T value) {
  if (y.type == kElementOf<T>) return set_element<T>(y.data, offset, value);
  if (y.type == Element::kBool) return set_element<uint8_t>(y.data, offset, value != 0);
  if constexpr (kIsFloat<T>) {
    const auto narrow = static_cast<float>(value);
    if (y.type == Element::kF32) return set_element<float>(y.data, offset, narrow);
    if (y.type == Element::kF16) return set_element<Half>(y.data, offset, narrow);
    set_element<BFloat16>(y.data, offset, narrow);
  } else if (y.type == Element::kI32 || y.type == Element::kU32) {
    set_element<uint32_t>(y.data, offset, value);
  } else if (y.type == Element::kI16 || y.type == Element::kU16) {
    set_element<uint16_t>(y.data, offset, value);
  } else if (y.type == Element::kI8 || y.type == Element::kU8) {
    set_element<uint8_t>(y.data, offset, value);
  } else {
    set_element<T>(y.data, offset, value);
  }
}

// Neighbouring floats, aligned to their total size.
template <int kLanes>
GPU_DEVICE Vector<float, kLanes> load_floats(const float* first) {
  return *reinterpret_cast<const Vector<float, kLanes>*>(first);
}
template <int kLanes>
GPU_DEVICE void store_floats(float* first, const Vector<float, kLanes>& values) {
  *reinterpret_cast<Vector<float, kLanes>*>(first) = values;
}

// One element of any type, or several aligned f32.
template <class T, int kLanes>
GPU_DEVICE Vector<T, kLanes> load_lanes(Source x, int offset) {
  if constexpr (kLanes == 1) {
    return {load<T>(x, offset)};
  } else {
    return load_floats<kLanes>(static_cast<const float*>(x.data) + offset);
  }
}
template <class T, int kLanes>
GPU_DEVICE void store_lanes(Target y, int offset, const Vector<T, kLanes>& values) {
  if constexpr (kLanes == 1) {
    store(y, offset, values[0]);
  } else {
    store_floats(static_cast<float*>(y.data) + offset, values);
  }
}

// Scattered elements. With the test of the type outside, the loads are all under way at once.
template <class T, int kCount>
GPU_DEVICE void load_batch(Source x, const int (&offsets)[kCount], T (&values)[kCount]) {
  if (x.type == kElementOf<T>) {
    GPU_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = element_at<T>(x.data, offsets[i]);
  } else {
    GPU_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = load<T>(x, offsets[i]);
  }
}

// The vector of `lane_value(0)`, `lane_value(1)` and so on.
template <class T, int kLanes, class LaneValue>
GPU_DEVICE Vector<T, kLanes> each_lane(LaneValue lane_value) {
  Vector<T, kLanes> values;
  GPU_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = lane_value(lane);
  return values;
}

template <class T, int kLanes>
GPU_DEVICE Vector<T, kLanes> repeated(T value) {
  return each_lane<T, kLanes>([&](int) { return value; });
}

template <class T, int kLanes>
GPU_DEVICE void add_scaled(Vector<T, kLanes>& sums, T factor, const Vector<T, kLanes>& values) {
  GPU_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) sums[lane] += factor * values[lane];
}

// By value, so that an operand in memory is read by one instruction.
template <class T, int kLanes>
GPU_DEVICE Vector<T, kLanes> operator+(Vector<T, kLanes> a, Vector<T, kLanes> b) {
  return each_lane<T, kLanes>([&](int lane) { return a[lane] + b[lane]; });
}
template <class T, int kLanes>
GPU_DEVICE Vector<T, kLanes> operator*(Vector<T, kLanes> a, Vector<T, kLanes> b) {
  return each_lane<T, kLanes>([&](int lane) { return a[lane] * b[lane]; });
}

}  // namespace oarlock::gpu
