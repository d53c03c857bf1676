// Axes that are a tensor whose elements only a run will tell. Their number must be known.
#pragma once

#include "lowering/arrange.hpp"

namespace oarlock::onnx {

// A vector of `rank` entries: `entries` at `axes`, and `others` elsewhere. An axis that is out of
// range fails the run.
Value spread_over_axes(const Term& entries, Value axes, const Term& others, int64_t rank);
// bool[rank].
Value axis_mask(Value axes, int64_t rank);

// These take constant axes too.
Value squeeze_axes(Value x, Value axes);
Value unsqueeze_axes(Value x, Value axes);

}  // namespace oarlock::onnx
