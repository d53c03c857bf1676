// Walks a protobuf message without copying it. Most bytes of an old graph are attributes that
// nothing reads, such as call stacks, so the reader parses only those that it asks for.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "program_desc.pb.h"

namespace oarlock::pdmodel {

struct WireField {
  int number;
  std::string_view bytes;  // Of a string or a message.
  uint64_t integer;
};

// Both fail if the bytes are no message.
void for_each_field(std::string_view message, const std::function<void(const WireField&)>& visit);
void parse_message(std::string_view bytes, google::protobuf::MessageLite& message);

struct StoredAttribute {
  explicit StoredAttribute(std::string_view message);
  wire::Attribute parse() const;

  std::string_view bytes;
  std::string_view name;
  int32_t kind = 0;
};

}  // namespace oarlock::pdmodel
