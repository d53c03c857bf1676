// Attention for one head and one block of queries.
//
// The queries lie across the lanes. So keys and values are read where they are, with no packing, no
// depth is padded to a vector, and softmax needs no reduction across lanes. Keys come in blocks
// whose scores stay in the first-level cache; earlier sums are rescaled as the peak score rises.
#pragma once

#include <cstdint>

#include "micro/lookahead.hpp"

namespace oarlock::cpu {

struct StridedMatrix {
  float* data;
  int64_t row_stride;
  int64_t column_stride;
};

struct AttentionJob {
  StridedMatrix query, key, value;
  StridedMatrix mask;  // Its data may be null.
  StridedMatrix result;
  int64_t queries, keys, depth, value_depth;
  float scale;
  float* scratch;
  Lookahead* lookahead;
};

struct AttentionKernels {
  int64_t lanes;
  int64_t max_queries;
  int64_t (*scratch_floats)(int64_t depth, int64_t value_depth);
  void (*attend)(const AttentionJob& job);
};

}  // namespace oarlock::cpu
