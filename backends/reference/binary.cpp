// Elementwise operators whose operands broadcast.
#include "kernels.hpp"
#include "scalars.hpp"
#include "walk.hpp"

namespace oarlock::reference {
namespace {

Dims strides_of(const Frame& f, size_t operand) {
  return broadcast_strides(f.operand(operand).dims(), f.result().rank());
}

template <class T, class Function>
void combine(const Frame& f) {
  // A bool result is widened like any other.
  using Plain = decltype(Function{}(T{}, T{}));
  using Result = std::conditional_t<std::is_same_v<Plain, bool>, int32_t, T>;
  const T* a = f.in<T>(0);
  const T* b = f.in<T>(1);
  for (Rows rows(f.result().dims(), {strides_of(f, 0), strides_of(f, 1)}); rows; ++rows) {
    Result* y = f.out<Result>() + rows.first();
    for (int64_t i = 0; i < rows.length(); ++i)
      y[i] = Function{}(a[rows.at(0, i)], b[rows.at(1, i)]);
  }
}

template <class Function>
Loops on_numbers(Function /*stateless*/) {
  return {.f32 = combine<float, Function>,
          .f64 = combine<double, Function>,
          .i32 = combine<int32_t, Function>,
          .i64 = combine<int64_t, Function>,
          .u64 = combine<uint64_t, Function>};
}

template <class Function>
Loops on_floats(Function /*stateless*/) {
  return {combine<float, Function>, combine<double, Function>};
}

template <class Function>
Loops on_integers(Function /*stateless*/) {
  return {.i32 = combine<int32_t, Function>,
          .i64 = combine<int64_t, Function>,
          .u64 = combine<uint64_t, Function>};
}

void select(const Frame& f) {
  const size_t size = size_of(f.result().dtype());
  const auto* condition = f.in<uint8_t>(0);
  for (Rows rows(f.result().dims(), {strides_of(f, 0), strides_of(f, 1), strides_of(f, 2)}); rows;
       ++rows) {
    for (int64_t i = 0; i < rows.length(); ++i) {
      const size_t chosen = condition[rows.at(0, i)] != 0 ? 1 : 2;
      std::memcpy(f.out<std::byte>() + (rows.first() + i) * size,
                  f.in<std::byte>(chosen) + rows.at(chosen, i) * size, size);
    }
  }
}

}  // namespace

void add_binary(Kernels& kernels) {
  const auto add = [&](const char* name, const Loops& loops) {
    kernels.add_arithmetic(name, loops);
  };
  add("add", on_numbers(kAdd));
  add("sub", on_numbers(kSub));
  add("mul", on_numbers(kMul));
  add("min", on_numbers(kMin));
  add("max", on_numbers(kMax));
  add("div", on_numbers([](auto a, auto b) { return divide(a, b); }));
  add("floor_div", on_numbers([](auto a, auto b) { return floor_divide(a, b); }));
  add("mod", on_numbers([](auto a, auto b) { return modulo(a, b); }));
  add("pow", on_numbers([](auto a, auto b) { return power(a, b); }));
  add("atan2", on_floats([](auto a, auto b) { return std::atan2(a, b); }));
  add("prelu", on_floats([](auto x, auto slope) { return x > 0 ? x : slope * x; }));
  add("equal", on_numbers([](auto a, auto b) { return a == b; }));
  add("less", on_numbers([](auto a, auto b) { return a < b; }));
  add("less_equal", on_numbers([](auto a, auto b) { return a <= b; }));
  add("and", on_integers([](auto a, auto b) { return a & b; }));
  add("or", on_integers([](auto a, auto b) { return a | b; }));
  add("xor", on_integers([](auto a, auto b) { return a ^ b; }));
  kernels.add("select", select);
}

}  // namespace oarlock::reference
