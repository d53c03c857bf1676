// PIR's types and attributes as the `paddle` dialect has them.
#pragma once

#include "json.hpp"
#include "oarlock/sdk/context.hpp"

namespace oarlock::pir_json {

// A plain tensor type, a vec or a list. Null for what the dialect has no type for.
sdk::Type decode_type(const sdk::Context& context, Json type);
int64_t decode_lod_levels(Json type);

// Of any width, so that every revision of the format reads the same. Null if it means nothing to a
// run, like a place or an undefined dtype.
sdk::Attr decode_attribute(const sdk::Context& context, Json attribute);

// Those of an operator that say what it computes.
sdk::Attrs decode_attributes(const sdk::Context& context, Json op);

// `list` is "A" or "OA".
std::optional<Json> find_attribute(Json op, std::string_view list, std::string_view name);

}  // namespace oarlock::pir_json
