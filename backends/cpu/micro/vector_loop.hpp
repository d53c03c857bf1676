// Loops over runs of floats whose length need not be a multiple of the vector's.
#pragma once

#include "micro/simd.hpp"

namespace oarlock::cpu {
inline namespace HWY_NAMESPACE {

struct WholeVector {
  HWY_INLINE Vec load(const float* from) const { return cpu::load(from); }
  HWY_INLINE void store(Vec v, float* to) const { cpu::store(v, to); }
  HWY_INLINE Vec fill_rest(Vec v, Vec /*filler*/) const { return v; }
};

struct PartialVector {
  int64_t count;

  HWY_INLINE Vec load(const float* from) const { return load_first(from, count); }
  HWY_INLINE void store(Vec v, float* to) const { store_first(v, to, count); }
  // Replaces the lanes past the run's end.
  HWY_INLINE Vec fill_rest(Vec v, Vec filler) const {
    return hn::IfThenElse(hn::FirstN(kFloats, count), v, filler);
  }
};

// Calls `body(index, part)` for each vector of [begin, end). `part` loads and stores that vector.
template <class Body>
HWY_INLINE void for_each_vector(int64_t begin, int64_t end, Body body) {
  int64_t i = begin;
  for (; i + kLanes <= end; i += kLanes) body(i, WholeVector{});
  if (i < end) body(i, PartialVector{end - i});
}

template <class Body>
HWY_INLINE void for_each_vector(int64_t count, Body body) {
  for_each_vector(0, count, body);
}

// Combines `term(index, part)` over a run, in four chains that hide the latency of `combine`.
template <class Combine, class Term>
HWY_INLINE Vec fold_vectors(int64_t count, Vec identity, Combine combine, Term term) {
  Vec total = identity;
  int64_t i = 0;
  if (count >= 4 * kLanes) {
    Vec chains[4] = {identity, identity, identity, identity};
    for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
      unroll<4>([&](auto chain) OARLOCK_INLINE {
        chains[chain] = combine(chains[chain], term(i + chain * kLanes, WholeVector{}));
      });
    }
    total = combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
  }
  for_each_vector(i, count, [&](int64_t at, auto part) OARLOCK_INLINE {
    total = combine(total, part.fill_rest(term(at, part), identity));
  });
  return total;
}

// The sum of a run's terms, in every lane.
template <class Term>
HWY_INLINE Vec sum_of_terms(int64_t count, Term term) {
  const auto add = [](Vec a, Vec b) OARLOCK_INLINE { return a + b; };
  return hn::SumOfLanes(kFloats, fold_vectors(count, zero(), add, term));
}

}  // namespace HWY_NAMESPACE
}  // namespace oarlock::cpu
