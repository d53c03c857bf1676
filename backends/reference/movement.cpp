// Operators that move elements without looking at them, and those that make shapes and ranges.
#include <algorithm>

#include "kernels.hpp"
#include "oarlock/sdk/slice.hpp"
#include "scalars.hpp"
#include "walk.hpp"

namespace oarlock::reference {
namespace {

size_t element_size(const Frame& f) { return size_of(f.result().dtype()); }

void copy(const Frame& f) {
  std::memcpy(f.result().data(), f.operand(0).data(), f.result().bytes());
}

// Fills the result from the first operand.
void read_strided(const Frame& f, const Dims& strides, int64_t offset = 0) {
  const Ints dims = f.result().dims();
  copy_strided(dims, element_size(f), f.in<std::byte>(0) + offset * element_size(f), strides,
               f.out<std::byte>(), dense_strides(dims));
}

void shape(const Frame& f) { std::ranges::copy(f.operand(0).dims(), f.out<int64_t>()); }

void transpose(const Frame& f) {
  const Dims dense = dense_strides(f.operand(0).dims());
  Dims strides;
  for (const int64_t axis : f.op().ints_attr("perm")) strides.push_back(dense[axis]);
  read_strided(f, strides);
}

void broadcast(const Frame& f) {
  read_strided(f, broadcast_strides(f.operand(0).dims(), f.result().rank()));
}

void concat(const Frame& f) {
  const int64_t axis = f.op().int_attr("axis");
  const Dims strides = dense_strides(f.result().dims());
  std::byte* target = f.out<std::byte>();
  for (size_t index = 0; const Tensor x = f.operand(index); ++index) {
    copy_strided(x.dims(), element_size(f), x.data<std::byte>(), dense_strides(x.dims()), target,
                 strides);
    target += x.dim(axis) * strides[axis] * element_size(f);
  }
}

struct View {
  Dims dims;
  Dims strides;
  int64_t offset = 0;
};

// Of the first operand. The starts are operand `bounds`, and the ends and steps follow them.
View sliced(const Frame& f, size_t bounds) {
  View view{f.operand(0).dims(), dense_strides(f.operand(0).dims())};
  const Ints axes = f.op().ints_attr("axes");
  for (size_t i = 0; i < axes.size(); ++i) {
    const Slice slice = resolve_slice(view.dims[axes[i]], f.in<int64_t>(bounds)[i],
                                      f.in<int64_t>(bounds + 1)[i], f.in<int64_t>(bounds + 2)[i]);
    view.offset += slice.start * view.strides[axes[i]];
    view.dims[axes[i]] = slice.count;
    view.strides[axes[i]] *= slice.step;
  }
  return view;
}

void slice(const Frame& f) {
  const View view = sliced(f, 1);
  read_strided(f, view.strides, view.offset);
}

void update_slice(const Frame& f) {
  copy(f);
  const View view = sliced(f, 2);
  copy_strided(view.dims, element_size(f), f.in<std::byte>(1),
               broadcast_strides(f.operand(1).dims(), view.dims.size()),
               f.out<std::byte>() + view.offset * element_size(f), view.strides);
}

// Continues the first operand past its edges.
class Extension {
 public:
  enum Mode { kConstant, kReflect, kEdge, kWrap };

  // A null `value` stands for zero.
  Extension(const Frame& f, Mode mode, const Dims& starts, const std::byte* value)
      : x_(f.operand(0)),
        y_(f.result()),
        mode_(mode),
        starts_(starts),
        value_(value),
        size_(element_size(f)),
        strides_(dense_strides(x_.dims())),
        target_(f.out<std::byte>()) {}

  void write() { write(0, x_.data<std::byte>()); }

 private:
  // The index on an axis of `size` that a position outside it reads; negative for the constant.
  int64_t source(int64_t position, int64_t size) const {
    const auto cycle = [&](int64_t period) { return (position % period + period) % period; };
    if (position >= 0 && position < size) return position;
    if (mode_ == kConstant) return -1;
    if (mode_ == kWrap) return cycle(size);
    if (mode_ == kEdge || size == 1) return position < 0 ? 0 : size - 1;
    return size - 1 - std::abs(cycle(2 * size - 2) - (size - 1));
  }

  void write(size_t axis, const std::byte* block) {
    if (axis == y_.rank()) return append(block, size_);
    const int64_t size = x_.dims()[axis];
    if (axis + 1 == y_.rank() && starts_[axis] == 0 && y_.dim(-1) == size) {
      return append(block, size * size_);
    }
    for (int64_t i = 0; i < y_.dims()[axis]; ++i) {
      if (const int64_t index = source(i - starts_[axis], size); index >= 0) {
        write(axis + 1, block + index * strides_[axis] * size_);
      } else {
        fill(element_count(y_.dims().subspan(axis + 1)));
      }
    }
  }

  void append(const std::byte* bytes, size_t count) {
    target_ = std::copy_n(bytes, count, target_);
  }

  void fill(int64_t count) {
    if (!value_) target_ = std::fill_n(target_, count * size_, std::byte{0});
    for (int64_t i = 0; value_ && i < count; ++i) append(value_, size_);
  }

  Tensor x_;
  Tensor y_;
  Mode mode_;
  Dims starts_;
  const std::byte* value_;
  size_t size_;
  Dims strides_;
  std::byte* target_;
};

void pad(const Frame& f) {
  const std::string_view name = f.op().string_attr("mode");
  const Extension::Mode mode = name == "reflect" ? Extension::kReflect
                               : name == "edge"  ? Extension::kEdge
                               : name == "wrap"  ? Extension::kWrap
                                                 : Extension::kConstant;
  Extension(f, mode, f.operand(1).ints(), f.in<std::byte>(2)).write();
}

void tile(const Frame& f) {
  Extension(f, Extension::kWrap, Dims::filled(f.result().rank(), 0), nullptr).write();
}

template <class T>
void range(const Frame& f) {
  const Wide<T> start = *f.in<T>(0);
  const Wide<T> step = *f.in<T>(2);
  for (int64_t i = 0; i < f.result().dim(0); ++i) {
    f.out<T>()[i] = static_cast<T>(kAdd(start, kMul(static_cast<Wide<T>>(i), step)));
  }
}

}  // namespace

void add_movement(Kernels& kernels) {
  kernels.add("shape", shape);
  kernels.add("reshape", copy);
  kernels.add("squeeze", copy);
  kernels.add("unsqueeze", copy);
  kernels.add("transpose", transpose);
  kernels.add("broadcast", broadcast);
  kernels.add("tile", tile);
  kernels.add("concat", concat);
  kernels.add("slice", slice);
  kernels.add("update_slice", update_slice);
  kernels.add("pad", pad);
  kernels.add_arithmetic("range", {range<float>, range<double>, range<int32_t>, range<int64_t>});
}

}  // namespace oarlock::reference
