#include "walk.hpp"

#include <algorithm>

namespace oarlock::reference {
namespace {

// A size that the compiler knows makes each copy one move.
template <size_t kSize>
void copy_rows(Rows& rows, const std::byte* from, std::byte* to) {
  constexpr auto kBytes = static_cast<int64_t>(kSize);
  for (; rows; ++rows) {
    const std::byte* source = from + rows.at(0, 0) * kBytes;
    std::byte* target = to + rows.at(1, 0) * kBytes;
    const int64_t length = rows.length(), from_step = rows.step(0), to_step = rows.step(1);
    if (from_step == 1 && to_step == 1) {
      std::memcpy(target, source, length * kSize);
      continue;
    }
    for (int64_t i = 0; i < length; ++i) {
      std::memcpy(target + i * to_step * kBytes, source + i * from_step * kBytes, kSize);
    }
  }
}

}  // namespace

Dims broadcast_strides(Ints dims, size_t rank) {
  const Dims dense = dense_strides(dims);
  Dims strides = Dims::filled(rank - dims.size(), 0);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    strides.push_back(dims[axis] == 1 ? 0 : dense[axis]);
  }
  return strides;
}

Rows::Rows(Ints dims, std::initializer_list<Dims> strides) : count_(element_count(dims)) {
  for (size_t index = dims.size(); index-- > 0;) {
    if (dims[index] == 1) continue;
    Axis axis{dims[index], 0, {}};
    bool continues = !outer_.empty();
    for (size_t tensor = 0; tensor < strides.size(); ++tensor) {
      axis.strides[tensor] = strides.begin()[tensor][index];
      continues =
          continues && axis.strides[tensor] == outer_.back().strides[tensor] * outer_.back().size;
    }
    if (continues) {
      outer_.back().size *= axis.size;
    } else {
      outer_.push_back(axis);
    }
  }
  if (outer_.empty()) return;
  length_ = outer_.front().size;
  std::copy_n(outer_.front().strides, kMaxTensors, steps_);
  outer_.erase(outer_.begin());
}

void Rows::operator++() {
  first_ += length_;
  for (Axis& axis : outer_) {
    const int64_t move = axis.index + 1 < axis.size ? 1 : -axis.index;
    axis.index += move;
    for (size_t tensor = 0; tensor < kMaxTensors; ++tensor) {
      offsets_[tensor] += move * axis.strides[tensor];
    }
    if (axis.index != 0) return;
  }
}

int64_t broadcast_offset(Ints dims, Ints target, int64_t position) {
  const Dims strides = broadcast_strides(dims, target.size());
  int64_t offset = 0;
  for (size_t axis = target.size(); axis-- > 0; position /= target[axis]) {
    offset += position % target[axis] * strides[axis];
  }
  return offset;
}

void copy_strided(Ints dims, size_t element_size, const std::byte* from, const Dims& from_strides,
                  std::byte* to, const Dims& to_strides) {
  Rows rows(dims, {from_strides, to_strides});
  switch (element_size) {
    case 1:
      return copy_rows<1>(rows, from, to);
    case 2:
      return copy_rows<2>(rows, from, to);
    case 4:
      return copy_rows<4>(rows, from, to);
    case 8:
      return copy_rows<8>(rows, from, to);
    case 16:
      return copy_rows<16>(rows, from, to);
    default:
      unsupported("elements of ", element_size, " bytes are not supported");
  }
}

}  // namespace oarlock::reference
