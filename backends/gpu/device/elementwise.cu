#include "device/elementwise.hpp"
#include "device/scalars.hpp"

namespace oarlock::gpu {
namespace {

template <class T>
GPU_DEVICE T quotient(T a, T b, const FaultFlag& divided_by_zero) {
  if constexpr (!kIsFloat<T>) {
    if (b == 0) divided_by_zero.raise();
    if (b == 0) return 0;
    // The lowest integer over -1 overflows.
    if (std::is_signed_v<T> && b == T(-1)) return negated(a);
  }
  return a / b;
}

// `floor_div` or `mod`. Floats go by the exact remainder.
template <class T>
GPU_DEVICE T floored(Opcode opcode, T a, T b, const FaultFlag& divided_by_zero) {
  T whole = quotient(a, b, divided_by_zero);
  T rest;
  if constexpr (kIsFloat<T>) {
    rest = std::fmod(a, b);
    if (b != 0) whole = std::round((a - rest) / b);
  } else {
    rest = minus(a, times(whole, b));
  }
  const bool borrows = rest != 0 && is_negative(rest) != is_negative(b);
  if (opcode == Opcode::kMod) return borrows ? plus(rest, b) : rest;
  return borrows ? minus<T>(whole, 1) : whole;
}

template <class T>
GPU_DEVICE T power(T base, T exponent, const FaultFlag& divided_by_zero) {
  if constexpr (kIsFloat<T>) {
    return std::pow(base, exponent);
  } else {
    if (is_negative(exponent)) {
      base = quotient<T>(1, base, divided_by_zero);
      return exponent % 2 == 0 ? base * base : base;
    }
    T result = 1;
    for (; exponent > 0; exponent /= 2, base = times(base, base)) {
      if (exponent % 2 != 0) result = times(result, base);
    }
    return result;
  }
}

// The rare and the long, whose code exists once and not for each lane.
template <class T>
GPU_DEVICE T rare_function(Opcode opcode, T a, T b, const FaultFlag& divided_by_zero) {
  if (opcode == Opcode::kPow) return power(a, b, divided_by_zero);
  if (opcode == Opcode::kSign) return a > 0 ? T(1) : is_negative(a) ? T(-1) : a;
  if (opcode == Opcode::kFloorDiv || opcode == Opcode::kMod) {
    return floored(opcode, a, b, divided_by_zero);
  }
  if constexpr (kIsFloat<T>) {
    // clang-format off
    switch (opcode) {
      // Only truth values get here.
      case Opcode::kAnd: return a != 0 && b != 0;
      case Opcode::kOr: return a != 0 || b != 0;
      case Opcode::kXor: return a != b;
      case Opcode::kNot: return a == 0;
      case Opcode::kAtan2: return std::atan2(a, b);
      case Opcode::kFloor: return std::floor(a);
      case Opcode::kCeil: return std::ceil(a);
      case Opcode::kRound: return std::rint(a);
      case Opcode::kTrunc: return std::trunc(a);
      case Opcode::kSqrt: return std::sqrt(a);
      case Opcode::kExp: return std::exp(a);
      case Opcode::kExpm1: return std::expm1(a);
      case Opcode::kLog: return std::log(a);
      case Opcode::kLog1p: return std::log1p(a);
      case Opcode::kSin: return std::sin(a);
      case Opcode::kCos: return std::cos(a);
      case Opcode::kTan: return std::tan(a);
      case Opcode::kAsin: return std::asin(a);
      case Opcode::kAcos: return std::acos(a);
      case Opcode::kAtan: return std::atan(a);
      default: return std::erf(a);
    }
    // clang-format on
  } else {
    if (opcode == Opcode::kAnd) return a & b;
    if (opcode == Opcode::kOr) return a | b;
    return opcode == Opcode::kXor ? a ^ b : ~a;
  }
}

template <class T, int kLanes>
struct Evaluate : Sweep {
  using Values = Vector<T, kLanes>;
  static constexpr int kThreads = 128;
  // Registers cannot be indexed at run time. Each thread has a column to itself.
  struct Shared {
    Values slots[Formula::kSlots][kThreads];
  };

  GPU_DEVICE void operator()(Shared& shared) const {
    const int item = item_index<kThreads>();
    if (item >= nest.count) return;
    const auto at = nest.locate(item);
    Values loaded[Formula::kMaxInputs] = {};
    GPU_UNROLL
    for (int i = 0; i < Formula::kMaxInputs; ++i) {
      if (i < formula.input_count) loaded[i] = read(i, at.of[i + 1]);
    }
    GPU_UNROLL
    for (int i = 0; i < Formula::kMaxInputs; ++i) {
      if (i < formula.input_count) shared.slots[i][thread_index()] = loaded[i];
    }
    for (int i = 0; i < formula.step_count; ++i) apply(formula.steps[i], shared);
    const int last = formula.steps[formula.step_count - 1].result;
    store_lanes(y, at.of[0], shared.slots[last][thread_index()]);
  }

  GPU_DEVICE Values read(int input, int offset) const {
    if constexpr (kLanes > 1) {
      if (nest.strides[0][input + 1] == 0) {
        return repeated<T, kLanes>(element_at<T>(inputs[input].data, offset));
      }
    }
    return load_lanes<T, kLanes>(inputs[input], offset);
  }

  GPU_DEVICE void apply(const Formula::Step& step, Shared& shared) const {
    const auto operand = [&](int index) -> const Values& {
      return shared.slots[step.operands[index]][thread_index()];
    };
    Values& result = shared.slots[step.result][thread_index()];
    const Values left = operand(0), right = operand(1);
    const auto map = [&](auto function) {
      result = each_lane<T, kLanes>([&](int lane) { return T(function(left[lane], right[lane])); });
    };
    if (step.opcode <= kLastActivation) {
      const T first = from_double<T>(step.parameters[0]);
      const T second = from_double<T>(step.parameters[1]);
      if constexpr (kIsFloat<T>) {
        result = activated(step.opcode, first, second, left, right);
      } else {
        map([&](T a, T) {
          return step.opcode == Opcode::kRelu ? maximum<T>(a, 0) : clamped(a, first, second);
        });
      }
      return;
    }
    // clang-format off
    switch (step.opcode) {
      case Opcode::kAdd: return map([](T a, T b) { return plus(a, b); });
      case Opcode::kSub: return map([](T a, T b) { return minus(a, b); });
      case Opcode::kMul: return map([](T a, T b) { return times(a, b); });
      case Opcode::kMin: return map([](T a, T b) { return minimum(a, b); });
      case Opcode::kMax: return map([](T a, T b) { return maximum(a, b); });
      case Opcode::kDiv: return map([&](T a, T b) { return quotient(a, b, divided_by_zero); });
      case Opcode::kEqual: return map([](T a, T b) { return a == b; });
      case Opcode::kLess: return map([](T a, T b) { return a < b; });
      case Opcode::kLessEqual: return map([](T a, T b) { return a <= b; });
      case Opcode::kAbs: return map([](T a, T) { return magnitude(a); });
      case Opcode::kNeg: return map([](T a, T) { return negated(a); });
      case Opcode::kIsZero: return map([](T a, T) { return a == 0; });
      case Opcode::kIsNonzero: return map([](T a, T) { return a != 0; });
      case Opcode::kSelect:
        result = each_lane<T, kLanes>([&](int i) { return left[i] != 0 ? right[i] : operand(2)[i]; });
        return;
      default:
        GPU_KEEP_ROLLED
        for (int i = 0; i < kLanes; ++i) {
          result[i] = rare_function(step.opcode, operand(0)[i], operand(1)[i], divided_by_zero);
        }
    }
    // clang-format on
  }

  static GPU_DEVICE T magnitude(T x) {
    if constexpr (kIsFloat<T>) return std::fabs(x);
    return is_negative(x) ? negated(x) : x;
  }
};

}  // namespace

void launch_sweep(Stream& stream, const Sweep& sweep) {
  const int count = sweep.nest.count;
  if (sweep.in_quads) return launch_over(stream, count, Evaluate<float, 4>{sweep});
  if (sweep.formula.type == Element::kU64) {
    return launch_over(stream, count, Evaluate<uint64_t, 1>{sweep});
  }
  with_number_type(sweep.formula.type,
                   [&]<class T>(T) { launch_over(stream, count, Evaluate<T, 1>{sweep}); });
}

}  // namespace oarlock::gpu
