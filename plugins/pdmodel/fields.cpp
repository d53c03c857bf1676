#include "fields.hpp"

#include <google/protobuf/io/coded_stream.h>

#include "oarlock/sdk/error.hpp"

namespace oarlock::pdmodel {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2, kFixed32 = 5 };

void require_parsed(bool is_parsed) {
  sdk::require(is_parsed,
               "it cannot be parsed as a legacy Paddle graph; it is truncated or corrupt");
}

}  // namespace

void for_each_field(std::string_view message, const std::function<void(const WireField&)>& visit) {
  const auto size = static_cast<int>(message.size());
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(message.data()),
                                               size);
  while (input.CurrentPosition() < size) {
    const uint32_t tag = input.ReadTag(), type = tag & 7;
    WireField field{static_cast<int>(tag >> 3), {}, 0};
    require_parsed(field.number != 0);
    if (type == kVarint) {
      require_parsed(input.ReadVarint64(&field.integer));
    } else if (type == kLengthDelimited) {
      int length = 0;
      require_parsed(input.ReadVarintSizeAsInt(&length) && input.Skip(length));
      field.bytes = message.substr(input.CurrentPosition() - length, length);
    } else {
      require_parsed((type == kFixed64 || type == kFixed32) &&
                     input.Skip(type == kFixed64 ? 8 : 4));
    }
    visit(field);
  }
}

void parse_message(std::string_view bytes, google::protobuf::MessageLite& message) {
  require_parsed(message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())));
}

StoredAttribute::StoredAttribute(std::string_view message) : bytes(message) {
  for_each_field(message, [&](const WireField& field) {
    if (field.number == wire::Attribute::kNameFieldNumber) name = field.bytes;
    if (field.number == wire::Attribute::kKindFieldNumber)
      kind = static_cast<int32_t>(field.integer);
  });
}

wire::Attribute StoredAttribute::parse() const {
  wire::Attribute attribute;
  parse_message(bytes, attribute);
  return attribute;
}

}  // namespace oarlock::pdmodel
