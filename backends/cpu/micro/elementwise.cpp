#include "micro/elementwise.hpp"

#include <cmath>

#include "micro/vector_loop.hpp"
#include "micro/vector_math.hpp"

namespace oarlock::cpu {
namespace {

constexpr int64_t kBlock = 512;

template <class Function, class... Pointers>
HWY_INLINE void map(float* out, int64_t count, Function function, Pointers... in) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(function(load(in + i)...), out + i);
  if (i < count) store_first(function(load_first(in + i, count - i)...), out + i, count - i);
}

HWY_INLINE Vec truth(hn::Mask<FloatTag> mask) { return hn::IfThenElseZero(mask, splat(1.0f)); }

HWY_INLINE Vec sign_of(Vec x) {
  return hn::IfThenElse(x > zero(), splat(1.0f), hn::IfThenElse(x < zero(), splat(-1.0f), x));
}

// x is 2^e * m with m near 1, and log m is twice the artanh of (m - 1) / (m + 1).
HWY_INLINE Vec log_of(Vec x) {
  const hn::RebindToSigned<FloatTag> ints;
  const auto bits = hn::BitCast(ints, x);
  const auto exponent = hn::ShiftRight<23>(bits - hn::BitCast(ints, splat(0.707106781f)));
  const Vec m = hn::BitCast(kFloats, bits - hn::ShiftLeft<23>(exponent));
  const Vec s = (m - splat(1.0f)) / (m + splat(1.0f));
  const Vec log_m = s * polynomial(s * s, 2.0f, 2.0f / 3, 2.0f / 5, 2.0f / 7, 2.0f / 9);
  const Vec y = hn::MulAdd(hn::ConvertTo(kFloats, exponent), splat(0.693147181f), log_m);
  const Vec outside = hn::IfThenElse(x == zero(), splat(-INFINITY), splat(NAN));
  return hn::IfThenElse(x > zero(), hn::IfThenElse(x == splat(INFINITY), x, y), outside);
}

// The second term gives back what rounding 1 + x lost.
HWY_INLINE Vec log1p_of(Vec x) {
  const Vec sum = x + splat(1.0f);
  const Vec lost = (x - (sum - splat(1.0f))) / sum;
  return log_of(sum) + hn::IfThenZeroElse(hn::IsNaN(lost), lost);
}

void apply(const Step& step, const float* const* values, float* out, int64_t count) {
  const float* a = values[step.operands[0]];
  const float* b = values[step.operands[1]];
  const float* c = values[step.operands[2]];
  const Vec first = splat(step.parameters[0]);
  const Vec second = splat(step.parameters[1]);
  const auto unary = [&](auto function) OARLOCK_INLINE { map(out, count, function, a); };
  const auto binary = [&](auto function) OARLOCK_INLINE { map(out, count, function, a, b); };
  const auto ternary = [&](auto function) OARLOCK_INLINE { map(out, count, function, a, b, c); };
  switch (step.opcode) {
    case Opcode::kCopy:
      return unary([](Vec x) { return x; });
    case Opcode::kAdd:
      return binary([](Vec x, Vec y) { return x + y; });
    case Opcode::kSub:
      return binary([](Vec x, Vec y) { return x - y; });
    case Opcode::kMul:
      return binary([](Vec x, Vec y) { return x * y; });
    case Opcode::kDiv:
      return binary([](Vec x, Vec y) { return x / y; });
    case Opcode::kMin:
      return binary([](Vec x, Vec y) { return min_of(x, y); });
    case Opcode::kMax:
      return binary([](Vec x, Vec y) { return max_of(x, y); });
    case Opcode::kMulAdd:
      return ternary([](Vec x, Vec y, Vec z) { return hn::MulAdd(x, y, z); });
    case Opcode::kEqual:
      return binary([](Vec x, Vec y) { return truth(x == y); });
    case Opcode::kLess:
      return binary([](Vec x, Vec y) { return truth(x < y); });
    case Opcode::kLessEqual:
      return binary([](Vec x, Vec y) { return truth(x <= y); });
    case Opcode::kNonzero:
      return unary([](Vec x) { return truth(hn::Not(x == zero())); });
    case Opcode::kNot:
      return unary([](Vec x) { return truth(x == zero()); });
    case Opcode::kXor:
      return binary([](Vec x, Vec y) { return truth(hn::Not(x == y)); });
    case Opcode::kSelect:
      return ternary([](Vec x, Vec y, Vec z) { return hn::IfThenElse(x == zero(), z, y); });
    case Opcode::kAbs:
      return unary([](Vec x) { return hn::Abs(x); });
    case Opcode::kNeg:
      return unary([](Vec x) { return hn::Neg(x); });
    case Opcode::kSign:
      return unary([](Vec x) { return sign_of(x); });
    case Opcode::kFloor:
      return unary([](Vec x) { return hn::Floor(x); });
    case Opcode::kCeil:
      return unary([](Vec x) { return hn::Ceil(x); });
    case Opcode::kRound:
      return unary([](Vec x) { return hn::Round(x); });
    case Opcode::kTrunc:
      return unary([](Vec x) { return hn::Trunc(x); });
    case Opcode::kSqrt:
      return unary([](Vec x) { return hn::Sqrt(x); });
    case Opcode::kExp:
      return unary([](Vec x) { return exp_of(x); });
    case Opcode::kLog:
      return unary([](Vec x) { return log_of(x); });
    case Opcode::kLog1p:
      return unary([](Vec x) { return log1p_of(x); });
    case Opcode::kTanh:
      return unary([](Vec x) { return tanh_of(x); });
    case Opcode::kErf:
      return unary([](Vec x) { return erf_of(x); });
    case Opcode::kRelu:
      return unary([](Vec x) { return at_least(x, zero()); });
    case Opcode::kSigmoid:
      return unary([](Vec x) { return sigmoid_of(x); });
    case Opcode::kSilu:
      return unary([](Vec x) { return silu_of(x); });
    case Opcode::kHardSwish:
      return unary([](Vec x) { return hard_swish_of(x); });
    case Opcode::kClamp:
      return unary([=](Vec x) { return clamp_of(x, first, second); });
    case Opcode::kHardSigmoid:
      return unary([=](Vec x) { return hard_sigmoid_of(x, first, second); });
    case Opcode::kGelu:
      return unary([](Vec x) { return gelu_of(x); });
    case Opcode::kGeluTanh:
      return unary([](Vec x) { return gelu_tanh_of(x); });
    case Opcode::kPrelu:
      return binary([](Vec x, Vec y) { return prelu_of(x, y); });
    case Opcode::kCall:
      for (int64_t i = 0; i < count; ++i) out[i] = step.function(a[i], b[i]);
  }
}

// The part of a plane that one block covers.
struct Block {
  int64_t row, column, rows, columns;

  template <class T>
  T* start(const Plane& plane) const {
    return static_cast<T*>(plane.data) + row * plane.row_stride + column * plane.column_stride;
  }

  bool is_contiguous_in(const Plane& plane) const {
    return plane.element == Element::kF32 && plane.column_stride == 1 &&
           (rows == 1 || plane.row_stride == columns);
  }
};

// May write up to a vector past the block's end.
template <class T>
void gather_as(const Plane& plane, const Block& block, float* to) {
  const T* from = block.start<T>(plane);
  const int64_t columns = block.columns;
  const int64_t stride = plane.column_stride;
  for (int64_t row = 0; row < block.rows; ++row, from += plane.row_stride, to += columns) {
    if (stride == 0) {
      const Vec value = splat(static_cast<float>(*from));
      for (int64_t i = 0; i < columns; i += kLanes) store(value, to + i);
    } else if (std::is_same_v<T, float> && stride == 1) {
      const auto* floats = reinterpret_cast<const float*>(from);
      for_each_vector(columns, [&](int64_t i, auto part) { store(part.load(floats + i), to + i); });
    } else {
      for (int64_t i = 0; i < columns; ++i) to[i] = static_cast<float>(from[i * stride]);
    }
  }
}

void gather(const Plane& plane, const Block& block, float* to) {
  switch (plane.element) {
    case Element::kF32:
      return gather_as<float>(plane, block, to);
    case Element::kU8:
      return gather_as<uint8_t>(plane, block, to);
    case Element::kI32:
      return gather_as<int32_t>(plane, block, to);
    case Element::kI64:
      return gather_as<int64_t>(plane, block, to);
  }
}

template <class T>
void scatter_as(const float* from, const Block& block, const Plane& plane) {
  T* to = block.start<T>(plane);
  const int64_t columns = block.columns;
  const int64_t stride = plane.column_stride;
  for (int64_t row = 0; row < block.rows; ++row, from += columns, to += plane.row_stride) {
    if (std::is_same_v<T, float> && stride == 1) {
      map(reinterpret_cast<float*>(to), columns, [](Vec x) { return x; }, from);
    } else {
      for (int64_t i = 0; i < columns; ++i) to[i * stride] = static_cast<T>(from[i]);
    }
  }
}

void evaluate(const Formula& formula, const Plane* planes, int64_t rows, int64_t columns) {
  constexpr int kValues = Formula::kMaxInputs + Formula::kMaxSteps;
  alignas(64) float buffers[kValues][kBlock + 16];
  const float* values[kValues];
  const int inputs = formula.input_count;
  const int last = inputs + formula.step_count - 1;
  const Plane& output = planes[inputs];
  const int64_t block_rows = columns < kBlock ? kBlock / columns : 1;

  for (int64_t row = 0; row < rows; row += block_rows) {
    for (int64_t column = 0; column < columns; column += kBlock) {
      const Block block{row, column, std::min(block_rows, rows - row),
                        std::min(kBlock, columns - column)};
      for (int i = 0; i < inputs; ++i) {
        const Plane& plane = planes[i];
        // The first block is the largest, so what it read of a repeating input serves the rest.
        const bool repeats =
            plane.row_stride == 0 && (plane.column_stride == 0 || columns <= kBlock);
        if (repeats && (row > 0 || column > 0)) continue;
        if (block.is_contiguous_in(plane)) {
          values[i] = block.start<float>(plane);
        } else {
          gather(plane, block, buffers[i]);
          values[i] = buffers[i];
        }
      }
      const bool in_place = block.is_contiguous_in(output);
      for (int i = inputs; i <= last; ++i) {
        float* out = i == last && in_place ? block.start<float>(output) : buffers[i];
        apply(formula.steps[i - inputs], values, out, block.rows * block.columns);
        values[i] = out;
      }
      if (in_place) continue;
      if (output.element == Element::kF32) {
        scatter_as<float>(buffers[last], block, output);
      } else {
        scatter_as<uint8_t>(buffers[last], block, output);
      }
    }
  }
}

}  // namespace

template <>
const ElementwiseKernels& kernels_for<ElementwiseKernels, kIsa>() {
  static constexpr ElementwiseKernels kTable{evaluate};
  return kTable;
}

}  // namespace oarlock::cpu
