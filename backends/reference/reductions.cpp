// Operators that combine or rank the elements along axes.
#include <algorithm>
#include <numeric>

#include "convert.hpp"
#include "kernels.hpp"
#include "scalars.hpp"
#include "walk.hpp"

namespace oarlock::reference {
namespace {

// Leaves one total for each element of the result in the scratch.
template <class T, class Combine>
void accumulate(const Frame& f, Wide<T> initial, Combine combine) {
  Dims kept = f.operand(0).dims();
  for (const int64_t axis : f.op().ints_attr("axes")) kept[axis] = 1;
  const T* x = f.in<T>(0);
  auto* totals = f.scratch<Wide<T>>();
  std::fill_n(totals, f.result().count(), initial);
  for (Rows rows(f.operand(0).dims(), {broadcast_strides(kept, kept.size())}); rows; ++rows) {
    for (int64_t i = 0; i < rows.length(); ++i) {
      Wide<T>& total = totals[rows.at(0, i)];
      total = combine(total, Wide<T>{x[rows.first() + i]});
    }
  }
}

template <class T>
void reduce(const Frame& f) {
  const std::string_view kind = f.op().string_attr("kind");
  const DType dtype = f.stored_dtype(0);
  if (kind == "min") {
    accumulate<T>(f, rounded_to<T>(dtype, HUGE_VAL), kMin);
  } else if (kind == "max") {
    accumulate<T>(f, dtype == DType::kBool ? 0 : rounded_to<T>(dtype, -HUGE_VAL), kMax);
  } else if (kind == "prod") {
    accumulate<T>(f, 1, kMul);
  } else {
    accumulate<T>(f, 0, kAdd);
  }
  const int64_t count = f.result().count();
  const auto divisor = static_cast<Wide<T>>(kind == "mean" ? f.operand(0).count() / count : 1);
  require(is_float(dtype) || divisor != 0, "there is no mean of no integers");
  for (int64_t i = 0; i < count; ++i) {
    f.out<T>()[i] = static_cast<T>(f.scratch<Wide<T>>()[i] / divisor);
  }
}

template <class T>
void arg_reduce(const Frame& f) {
  const bool greatest = f.op().string_attr("kind") == "max";
  const Lanes lanes(f.operand(0), f.op().int_attr("axis"));
  const T* x = f.in<T>(0);
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    int64_t best_index = 0;
    T best = x[lanes.at(lane, 0)];
    for (int64_t i = 1; i < lanes.length() && !is_nan(best); ++i) {
      const T value = x[lanes.at(lane, i)];
      if (is_nan(value) || (greatest ? value > best : value < best)) {
        best = value;
        best_index = i;
      }
    }
    f.out<int64_t>()[lane] = best_index;
  }
}

template <class T>
void scan(const Frame& f) {
  const bool sum = f.op().string_attr("kind") == "sum";
  const bool exclusive = f.op().bool_attr("exclusive");
  const bool reverse = f.op().bool_attr("reverse");
  const Lanes lanes(f.operand(0), f.op().int_attr("axis"));
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    Wide<T> total = sum ? 0 : 1;
    for (int64_t i = 0; i < lanes.length(); ++i) {
      const int64_t at = lanes.at(lane, reverse ? lanes.length() - 1 - i : i);
      const Wide<T> before = total;
      const Wide<T> value = f.in<T>(0)[at];
      total = sum ? kAdd(total, value) : kMul(total, value);
      f.out<T>()[at] = static_cast<T>(exclusive ? before : total);
    }
  }
}

template <class T>
void top_k(const Frame& f) {
  const bool largest = f.op().bool_attr("largest");
  const Lanes lanes(f.operand(0), f.op().int_attr("axis"));
  const Lanes picks(f.result(), f.op().int_attr("axis"));
  const auto below = [](T a, T b) { return a < b || (is_nan(b) && !is_nan(a)); };
  std::vector<T> values(lanes.length());
  std::vector<int64_t> order(lanes.length());
  const auto comes_first = [&](int64_t a, int64_t b) {
    if (below(values[a], values[b])) return !largest;
    return below(values[b], values[a]) ? largest : a < b;
  };
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    for (int64_t i = 0; i < lanes.length(); ++i) values[i] = f.in<T>(0)[lanes.at(lane, i)];
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + picks.length(), order.end(), comes_first);
    for (int64_t i = 0; i < picks.length(); ++i) {
      f.out<T>(0)[picks.at(lane, i)] = values[order[i]];
      f.out<int64_t>(1)[picks.at(lane, i)] = order[i];
    }
  }
}

}  // namespace

void add_reductions(Kernels& kernels) {
  kernels.add_arithmetic("reduce", {reduce<float>, reduce<double>, reduce<int32_t>, reduce<int64_t>,
                                    sizeof(Wide<float>)});
  kernels.add_arithmetic("arg_reduce", {arg_reduce<float>, arg_reduce<double>, arg_reduce<int32_t>,
                                        arg_reduce<int64_t>});
  kernels.add_arithmetic("scan", {scan<float>, scan<double>, scan<int32_t>, scan<int64_t>});
  kernels.add_arithmetic("top_k", {top_k<float>, top_k<double>, top_k<int32_t>, top_k<int64_t>});
}

}  // namespace oarlock::reference
