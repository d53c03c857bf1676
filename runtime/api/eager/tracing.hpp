// The side of `to_program` that calls see.
#pragma once

#include "api/eager/call.hpp"

namespace oarlock::api {

// Whether a call that takes this tensor is recorded and not run. So is one that takes a parameter,
// which would otherwise be lost in a constant.
bool is_recorded(const Tensor& tensor);
// Whether this thread is inside `to_program`.
bool is_tracing();
TensorList record_in_trace(const Call& call);

}  // namespace oarlock::api
