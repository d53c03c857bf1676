// Plain loops for the operators and dtypes that no backend emits. Tensors are dense.
#pragma once

#include <algorithm>

#include "oarlock/sdk/scalars.hpp"
#include "standalone/runtime.hpp"

namespace oarlock::standalone {

using namespace sdk::scalars;

// What elements of this type are computed in.
template <class T>
using Computed = std::conditional_t<
    std::is_same_v<T, F16> || std::is_same_v<T, BF16>, float,
    std::conditional_t<(sizeof(T) < 4), int32_t,
                       std::conditional_t<std::is_same_v<T, uint32_t>, int64_t, T>>>;

template <class T>
struct Typed {
  T* data;
  Ints dims;

  int64_t count() const { return sdk::element_count(dims); }
  Computed<T> operator[](int64_t index) const { return static_cast<Computed<T>>(data[index]); }
  template <class Value>
  void set(int64_t index, Value value) const {
    data[index] = narrow<T>(value);
  }
};

template <class T>
Typed<T> as(const Tensor& tensor) {
  return {tensor.data<T>(), tensor.dims()};
}

// The index in a tensor of `dims` that broadcasts to this index in one of `wide`.
inline int64_t broadcast_index(Ints dims, Ints wide, int64_t index) {
  int64_t found = 0, stride = 1;
  for (size_t back = 1; back <= dims.size(); ++back) {
    const int64_t size = dims[dims.size() - back], wide_size = wide[wide.size() - back];
    if (size != 1) found += index % wide_size * stride;
    index /= wide_size;
    stride *= size;
  }
  return found;
}

template <class Y, class Function, class... X>
void map(Typed<Y> y, Function function, Typed<X>... operands) {
  const int64_t count = y.count(), length = y.dims.empty() ? 1 : y.dims.back();
  const auto row_of = [&](auto x, int64_t first) {
    x.data += broadcast_index(x.dims, y.dims, first);
    const int64_t step = !x.dims.empty() && x.dims.back() != 1;
    return [x, step](int64_t column) { return x[column * step]; };
  };
  for (int64_t first = 0; first < count; first += length) {
    [&](auto... rows) {
      for (int64_t i = 0; i < length; ++i) y.set(first + i, function(rows(i)...));
    }(row_of(operands, first)...);
  }
}

template <class T, class Combine>
void reduce(Typed<T> y, IntList axes, double start, Combine combine, bool mean, Typed<T> x) {
  using Total = Wide<Computed<T>>;
  const int64_t count = y.count(), terms = x.count() / count;
  sdk::require(!mean || terms > 0 || !std::is_integral_v<Total>, "there is no mean of no integers");
  for (int64_t i = 0; i < count; ++i) {
    Total total = static_cast<Computed<T>>(narrow<T>(start));
    for (int64_t term = 0; term < terms; ++term) {
      int64_t rest[] = {i, term}, index = 0, stride = 1;
      for (int64_t axis = std::ssize(x.dims); axis-- > 0; stride *= x.dims[axis]) {
        int64_t& own = rest[std::ranges::count(axes, axis)];
        index += own % x.dims[axis] * stride;
        own /= x.dims[axis];
      }
      total = combine(total, Total{x[index]});
    }
    y.set(i, mean ? total / static_cast<Total>(terms) : total);
  }
}

// The lines of a tensor along one axis.
struct Lanes {
  Lanes(Ints dims, size_t axis)
      : length(dims[axis]),
        inner(sdk::element_count(dims.subspan(axis + 1))),
        count(sdk::element_count(dims.first(axis)) * inner) {}

  int64_t at(int64_t lane, int64_t i) const {
    return (lane / inner * length + i) * inner + lane % inner;
  }

  int64_t length, inner, count;
};

template <class T>
void arg_reduce(Typed<int64_t> y, size_t axis, bool largest, Typed<T> x) {
  const Lanes lanes(x.dims, axis);
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    y.data[lane] = 0;
    auto best = x[lanes.at(lane, 0)];
    for (int64_t i = 1; i < lanes.length && !is_nan(best); ++i) {
      const auto value = x[lanes.at(lane, i)];
      if (is_nan(value) || (largest ? value > best : value < best)) best = value, y.data[lane] = i;
    }
  }
}

template <class T>
void scan(Typed<T> y, size_t axis, bool sum, bool exclusive, bool reverse, Typed<T> x) {
  using Total = Wide<Computed<T>>;
  const Lanes lanes(x.dims, axis);
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    Total total = sum ? 0 : 1;
    for (int64_t i = 0; i < lanes.length; ++i) {
      const int64_t at = lanes.at(lane, reverse ? lanes.length - 1 - i : i);
      const Total before = total, value = x[at];
      total = sum ? kAdd(total, value) : kMul(total, value);
      y.set(at, exclusive ? before : total);
    }
  }
}

// A heap sort inside `indices`, as there is no other memory.
template <class T>
void top_k(Typed<T> values, Typed<int64_t> indices, size_t axis, bool largest, Typed<T> x) {
  const Lanes lanes(x.dims, axis), picks(values.dims, axis);
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    const auto pick = [&](int64_t i) -> int64_t& { return indices.data[picks.at(lane, i)]; };
    const auto below = [&](int64_t i, int64_t j) {
      const auto a = x[lanes.at(lane, i)], b = x[lanes.at(lane, j)];
      return a < b || (is_nan(b) && !is_nan(a));
    };
    const auto precedes = [&](int64_t i, int64_t j) {
      return below(i, j) ? !largest : below(j, i) ? largest : i < j;
    };
    // Keeps the last in order at the root.
    const auto sink = [&](int64_t node, int64_t size) {
      for (int64_t child = 0; (child = 2 * node + 1) < size; node = child) {
        if (child + 1 < size && precedes(pick(child), pick(child + 1))) ++child;
        if (precedes(pick(child), pick(node))) return;
        std::swap(pick(node), pick(child));
      }
    };
    for (int64_t i = 0; i < picks.length; ++i) pick(i) = i;
    for (int64_t i = picks.length / 2; i-- > 0;) sink(i, picks.length);
    for (int64_t i = picks.length; i < lanes.length; ++i) {
      if (precedes(i, pick(0))) pick(0) = i, sink(0, picks.length);
    }
    for (int64_t i = picks.length; i-- > 0;) {
      std::swap(pick(0), pick(i));
      sink(0, i);
      values.data[picks.at(lane, i)] = x.data[lanes.at(lane, pick(i))];
    }
  }
}

inline int64_t checked_index(int64_t index, int64_t size) {
  sdk::require(index >= -size && index < size, "index ", index,
               " is out of range for an axis of size ", size);
  return index < 0 ? index + size : index;
}

// These two give the element of a tensor of `dims` that the indices name for element `i`.
template <class Index>
int64_t address_element(Ints dims, size_t axis, Typed<Index> indices, int64_t i) {
  int64_t found = 0, stride = 1, rest = i;
  for (size_t own = dims.size(); own-- > 0; stride *= dims[own], rest /= indices.dims[own]) {
    found +=
        stride * (own == axis ? checked_index(indices[i], dims[own]) : rest % indices.dims[own]);
  }
  return found;
}

template <class Index>
int64_t address_block(Ints dims, Typed<Index> indices, int64_t i) {
  const int64_t depth = indices.dims.back(), inner = sdk::element_count(dims.subspan(depth));
  int64_t block = 0;
  for (int64_t axis = 0; axis < depth; ++axis) {
    block = block * dims[axis] + checked_index(indices[i / inner * depth + axis], dims[axis]);
  }
  return block * inner + i % inner;
}

template <class T, class Index>
void gather_elements(Typed<T> y, size_t axis, Typed<T> x, Typed<Index> indices) {
  for (int64_t i = 0, count = y.count(); i < count; ++i)
    y.data[i] = x.data[address_element(x.dims, axis, indices, i)];
}

template <class T, class Index>
void gather_nd(Typed<T> y, Typed<T> x, Typed<Index> indices) {
  for (int64_t i = 0, count = y.count(); i < count; ++i)
    y.data[i] = x.data[address_block(x.dims, indices, i)];
}

template <class T, class Combine, class Address>
void scatter(Typed<T> y, Combine combine, Typed<T> x, Typed<T> updates, Address address) {
  std::copy_n(x.data, y.count(), y.data);
  for (int64_t i = 0, count = updates.count(); i < count; ++i) {
    const int64_t at = address(i);
    y.set(at, combine(y[at], updates[i]));
  }
}

template <class T, class Combine, class Index>
void scatter_elements(Typed<T> y, size_t axis, Combine combine, Typed<T> x, Typed<Index> indices,
                      Typed<T> updates) {
  scatter(y, combine, x, updates,
          [&](int64_t i) { return address_element(x.dims, axis, indices, i); });
}

template <class T, class Combine, class Index>
void scatter_nd(Typed<T> y, Combine combine, Typed<T> x, Typed<Index> indices, Typed<T> updates) {
  scatter(y, combine, x, updates, [&](int64_t i) { return address_block(x.dims, indices, i); });
}

template <class T>
void range(Typed<T> y, Typed<T> start, Typed<T> /*end*/, Typed<T> step) {
  using Value = Wide<Computed<T>>;
  for (int64_t i = 0, count = y.count(); i < count; ++i) {
    y.set(i, kAdd(Value{start[0]}, kMul(static_cast<Value>(i), Value{step[0]})));
  }
}

template <class T>
void shape_of(Typed<int64_t> y, Typed<T> x) {
  std::ranges::copy(x.dims, y.data);
}

}  // namespace oarlock::standalone
