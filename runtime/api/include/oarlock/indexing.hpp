// Python's x[...] and x[...] = value.
#pragma once

#include <variant>
#include <vector>

#include "oarlock/arguments.hpp"

namespace oarlock {

class OARLOCK_API IndexError : public Error {
 public:
  explicit IndexError(const std::string& message) : Error(ErrorCode::kInvalid, message) {}
};

// start:stop:step. Either bound may be left out.
struct Slice {
  TensorOrNumber start;
  TensorOrNumber stop;
  int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};

// A tensor holds positions, or is a mask.
using Index = std::variant<int64_t, Slice, NewAxis, Ellipsis, Tensor>;

// In host memory, what integers and slices select shares the elements of `x`.
OARLOCK_API Tensor get_item(const Tensor& x, const std::vector<Index>& indices);
// In place. `value` is broadcast, and converted to the dtype of `x`.
OARLOCK_API void set_item(const Tensor& x, const std::vector<Index>& indices,
                          const TensorOrNumber& value);

}  // namespace oarlock
