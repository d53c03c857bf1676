// Elementwise operators of one operand.
#include <numbers>

#include "convert.hpp"
#include "kernels.hpp"
#include "scalars.hpp"

namespace oarlock::reference {
namespace {

template <class T, class Function>
void map_with(const Frame& f, Function function) {
  const T* x = f.in<T>(0);
  T* y = f.out<T>();
  for (int64_t i = 0, count = f.result().count(); i < count; ++i) y[i] = function(x[i]);
}

template <class T, class Function>
void map(const Frame& f) {
  map_with<T>(f, Function{});
}

template <class Function>
Loops on_floats(Function /*stateless*/) {
  return {map<float, Function>, map<double, Function>};
}

template <class Function>
Loops on_numbers(Function /*stateless*/) {
  return {map<float, Function>, map<double, Function>, map<int32_t, Function>,
          map<int64_t, Function>};
}

template <class T>
T clamped(T x, T lowest, T highest) {
  return kMin(kMax(x, lowest), highest);
}

void cast(const Frame& f) { convert(f.operand(0), f.result()); }

template <class T>
void invert(const Frame& f) {
  const T bits = f.stored_dtype(0) == DType::kBool ? 1 : -1;
  map_with<T>(f, [=](T x) { return x ^ bits; });
}

template <class T>
void clamp(const Frame& f) {
  const T lowest = rounded_to<T>(f.stored_dtype(0), f.op().float_attr("min"));
  const T highest = rounded_to<T>(f.stored_dtype(0), f.op().float_attr("max"));
  map_with<T>(f, [=](T x) { return clamped(x, lowest, highest); });
}

template <class T>
void hard_sigmoid(const Frame& f) {
  const auto slope = static_cast<T>(f.op().float_attr("slope"));
  const auto offset = static_cast<T>(f.op().float_attr("offset"));
  map_with<T>(f, [=](T x) { return clamped<T>(slope * x + offset, 0, 1); });
}

template <class T>
void gelu(const Frame& f) {
  const bool approximate = f.op().bool_attr("approximate");
  map_with<T>(f, [=](double x) {
    const double curve =
        approximate ? std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))
                    : std::erf(x / std::numbers::sqrt2);
    return static_cast<T>(x / 2 * (1 + curve));
  });
}

}  // namespace

void add_unary(Kernels& kernels) {
  const auto add = [&](const char* name, const Loops& loops) {
    kernels.add_arithmetic(name, loops);
  };
  kernels.add("cast", cast, has_convertible_dtypes);
  add("not", {.i32 = invert<int32_t>, .i64 = invert<int64_t>, .u64 = invert<uint64_t>});
  add("abs", on_numbers([](auto x) { return magnitude(x); }));
  add("neg", on_numbers(kNeg));
  add("sign", on_numbers([]<class T>(T x) { return x > 0 ? T{1} : x < 0 ? T{-1} : x; }));
  add("floor", on_floats([](auto x) { return std::floor(x); }));
  add("ceil", on_floats([](auto x) { return std::ceil(x); }));
  add("round", on_floats([](auto x) { return std::nearbyint(x); }));
  add("trunc", on_floats([](auto x) { return std::trunc(x); }));
  add("sqrt", on_floats([](auto x) { return std::sqrt(x); }));
  add("exp", on_floats([](auto x) { return std::exp(x); }));
  add("expm1", on_floats([](auto x) { return std::expm1(x); }));
  add("log", on_floats([](auto x) { return std::log(x); }));
  add("log1p", on_floats([](auto x) { return std::log1p(x); }));
  add("sin", on_floats([](auto x) { return std::sin(x); }));
  add("cos", on_floats([](auto x) { return std::cos(x); }));
  add("tan", on_floats([](auto x) { return std::tan(x); }));
  add("asin", on_floats([](auto x) { return std::asin(x); }));
  add("acos", on_floats([](auto x) { return std::acos(x); }));
  add("atan", on_floats([](auto x) { return std::atan(x); }));
  add("tanh", on_floats([](auto x) { return std::tanh(x); }));
  add("erf", on_floats([](auto x) { return std::erf(x); }));
  add("relu", on_numbers([]<class T>(T x) { return kMax(x, T{0}); }));
  add("sigmoid", on_floats(kSigmoid));
  add("silu", on_floats([](auto x) { return x * kSigmoid(x); }));
  add("hard_swish", on_floats([]<class T>(T x) { return x * clamped<T>(x / 6 + T{0.5}, 0, 1); }));
  add("clamp", {clamp<float>, clamp<double>, clamp<int32_t>, clamp<int64_t>});
  add("hard_sigmoid", {hard_sigmoid<float>, hard_sigmoid<double>});
  add("gelu", {gelu<float>, gelu<double>});
}

}  // namespace oarlock::reference
