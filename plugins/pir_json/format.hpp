// Paddle 3's graph file, PIR in JSON.
#pragma once

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::pir_json {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

void read(const oar_source& source, sdk::Builder& builder);
void write(sdk::Program program, sdk::Sink& sink);

}  // namespace oarlock::pir_json
