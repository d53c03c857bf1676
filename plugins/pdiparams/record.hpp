// One tensor of Paddle's tensor stream: a version, the LoD, a version, a description, the elements.
#pragma once

#include <string>

#include "oarlock/sdk/dims.hpp"
#include "stream.hpp"

namespace oarlock::pdiparams {

inline constexpr uint64_t kMaxLodLevels = 16;

struct RecordHeader {
  DType dtype = DType::kNone;
  sdk::Dims dims;
  uint64_t lod_levels = 0;
  std::string lod;  // As stored.

  // Fails on overflow, also of the strides of an empty tensor.
  uint64_t element_bytes() const;
};

// Leaves the stream at the elements.
RecordHeader read_header(Stream& stream);
// Into `element_bytes()` bytes at `out`.
void read_elements(Stream& stream, const RecordHeader& header, char* out);
std::string format_header(const RecordHeader& header);

}  // namespace oarlock::pdiparams
