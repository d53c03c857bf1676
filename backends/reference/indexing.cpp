// Operators that read or write the elements that indices name.
#include <algorithm>

#include "kernels.hpp"
#include "scalars.hpp"
#include "walk.hpp"

namespace oarlock::reference {
namespace {

// Entry `position` of the indices, as a place on an axis of x.
int64_t checked_index(const Frame& f, int64_t position, int64_t axis) {
  const auto index = f.operand(1).element<int64_t>(position);
  const int64_t size = f.operand(0).dim(axis);
  require(index >= -size && index < size, "index ", index, " is out of range for axis ", axis,
          " of shape ", AsShape{f.operand(0).dims()});
  return index < 0 ? index + size : index;
}

// An addressing calls this with where a run of elements lies in x, and where in the other tensor:
// the result of a gather, or the updates of a scatter.
using Visitor = std::function<void(int64_t in_x, int64_t in_other, int64_t count)>;
using Addressing = void (*)(const Frame&, const Visitor&);

void address_entries(const Frame& f, const Visitor& visit) {
  const Tensor x = f.operand(0);
  const int64_t axis = f.op().int_attr("axis");
  const int64_t outer = element_count(x.dims().first(axis));
  const int64_t inner = element_count(x.dims().subspan(axis + 1));
  const int64_t picks = f.operand(1).count();
  for (int64_t block = 0; block < outer; ++block) {
    for (int64_t pick = 0; pick < picks; ++pick) {
      visit((block * x.dim(axis) + checked_index(f, pick, axis)) * inner,
            (block * picks + pick) * inner, inner);
    }
  }
}

void address_elements(const Frame& f, const Visitor& visit) {
  const int64_t axis = f.op().int_attr("axis");
  Dims strides = dense_strides(f.operand(0).dims());
  const int64_t axis_stride = std::exchange(strides[axis], 0);
  for (Rows rows(f.operand(1).dims(), {strides}); rows; ++rows) {
    for (int64_t i = 0; i < rows.length(); ++i) {
      const int64_t position = rows.first() + i;
      visit(rows.at(0, i) + checked_index(f, position, axis) * axis_stride, position, 1);
    }
  }
}

void address_blocks(const Frame& f, const Visitor& visit) {
  const Tensor x = f.operand(0);
  const Tensor indices = f.operand(1);
  const int64_t depth = indices.dim(-1);
  const int64_t picks = element_count(indices.dims().first(indices.rank() - 1));
  const int64_t inner = element_count(x.dims().subspan(depth));
  for (int64_t pick = 0; pick < picks; ++pick) {
    int64_t block = 0;
    for (int64_t axis = 0; axis < depth; ++axis) {
      block = block * x.dim(axis) + checked_index(f, pick * depth + axis, axis);
    }
    visit(block * inner, pick * inner, inner);
  }
}

template <Addressing kAddressing>
void gather(const Frame& f) {
  const size_t size = size_of(f.result().dtype());
  kAddressing(f, [&](int64_t in_x, int64_t in_result, int64_t count) {
    std::memcpy(f.out<std::byte>() + in_result * size, f.in<std::byte>(0) + in_x * size,
                count * size);
  });
}

template <class T>
auto combiner(std::string_view name) -> T (*)(T, T) {
  if (name == "add") return kAdd;
  if (name == "mul") return kMul;
  if (name == "min") return kMin;
  if (name == "max") return kMax;
  return [](T /*old*/, T update) { return update; };
}

template <class T, Addressing kAddressing>
void scatter(const Frame& f) {
  const auto combine = combiner<T>(f.op().string_attr("reduce"));
  const T* updates = f.in<T>(2);
  T* y = f.out<T>();
  std::copy_n(f.in<T>(0), f.result().count(), y);
  kAddressing(f, [&](int64_t in_x, int64_t in_updates, int64_t count) {
    for (int64_t i = 0; i < count; ++i) y[in_x + i] = combine(y[in_x + i], updates[in_updates + i]);
  });
}

template <Addressing kAddressing>
constexpr Loops kScatter{scatter<float, kAddressing>, scatter<double, kAddressing>,
                         scatter<int32_t, kAddressing>, scatter<int64_t, kAddressing>};

void nonzero(const Frame& f) {
  const Tensor x = f.operand(0);
  const int64_t count = x.count();
  const auto rank = static_cast<int64_t>(x.rank());
  int64_t found = 0;
  for (int64_t i = 0; i < count; ++i) found += x.element<double>(i) != 0 ? 1 : 0;
  auto* row = f.call().allocate_result(0, DType::kI64, {found, rank}).data<int64_t>();
  for (int64_t i = 0; i < count; ++i) {
    if (x.element<double>(i) == 0) continue;
    for (int64_t axis = rank - 1, rest = i; axis >= 0; rest /= x.dim(axis--)) {
      row[axis] = rest % x.dim(axis);
    }
    row += rank;
  }
}

}  // namespace

void add_indexing(Kernels& kernels) {
  kernels.add("gather", gather<address_entries>);
  kernels.add("gather_elements", gather<address_elements>);
  kernels.add("gather_nd", gather<address_blocks>);
  kernels.add_arithmetic("scatter_elements", kScatter<address_elements>);
  kernels.add_arithmetic("scatter_nd", kScatter<address_blocks>);
  kernels.add("nonzero", nonzero);
}

}  // namespace oarlock::reference
