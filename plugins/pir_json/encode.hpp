// The `paddle` dialect's types and attributes as revision 4 of PIR has them.
#pragma once

#include "oarlock/sdk/context.hpp"
#include "tree.hpp"

namespace oarlock::pir_json {

inline constexpr int kWrittenRevision = 4;

Tree encode_type(sdk::Type type);
Tree encode_tensor_type(DType dtype, Ints dims);

// The "A" list of the PIR operator `name`, which has no dialect before it.
Tree encode_attributes(const sdk::Context& context, std::string_view name, const sdk::Attrs& attrs);

// One entry of an "OA" list: the same flag for each of `count` results.
Tree encode_flags(std::string_view name, bool flag, size_t count);

}  // namespace oarlock::pir_json
