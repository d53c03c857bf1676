// What the reader and the writer of .oar agree on. docs/formats.md has the whole layout.
#pragma once

#include <zlib.h>

#include <bit>

#include "oarlock/sdk/plugin.hpp"

namespace oarlock::oar {

using namespace sdk;

static_assert(std::endian::native == std::endian::little);

// As PNG's, it shows when a file has been through a conversion of text.
inline constexpr std::string_view kMagic = "\x89OAR\r\n\x1a\n";
inline constexpr uint32_t kVersion = 1;
inline constexpr uint64_t kAlignment = 64;  // Of each blob, within the file.

// Follows the magic.
struct Header {
  uint32_t version = kVersion;
  uint32_t checksum = 0;  // Of all that follows the header.
  uint64_t graph_size = 0;
  uint64_t file_size = 0;
};
inline constexpr size_t kHeaderEnd = kMagic.size() + sizeof(Header);

// An entry of the table is an attribute, tagged with its OAR_ATTR_ kind, or one of these.
enum TypeTag : uint8_t { kTensorType = 16, kListType = 17, kDialectType = 18 };

constexpr uint64_t aligned(uint64_t offset) {
  return (offset + kAlignment - 1) / kAlignment * kAlignment;
}

inline uint32_t extend_checksum(uint32_t checksum, std::string_view bytes) {
  if (bytes.empty()) return checksum;  // zlib takes a null pointer to mean "start again".
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

inline std::string_view dialect_of(std::string_view name) { return name.substr(0, name.find('.')); }

void read(const oar_source& source, Builder& b);
void write(Program program, Sink& sink);

}  // namespace oarlock::oar
