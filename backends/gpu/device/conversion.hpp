// Kernels that make numbers of one dtype from another, or from nothing.
#pragma once

#include "device/layout.hpp"

namespace oarlock::gpu {

struct Cast {
  Source x;
  Target y;
  Nest<2> nest;  // x, y.
  // Where floats saturate on their way to an integer.
  double lowest = 0;
  double highest = 0;
};

template <class T>
struct Progression {
  T start = 0;
  T step = 0;
  int count = 0;
  Target y;
};

// Carried by the launch itself, so that a graph can hold it.
struct ShortList {
  int64_t values[kMaxAxes] = {};
  int count = 0;
  int64_t* y = nullptr;
};

void launch_cast(Stream& stream, const Cast& cast);
void launch_progression(Stream& stream, const Progression<double>& progression);
void launch_progression(Stream& stream, const Progression<int64_t>& progression);
void launch_short_list(Stream& stream, const ShortList& list);

}  // namespace oarlock::gpu
