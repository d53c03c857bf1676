#include "zip.hpp"

#include <zlib.h>

#include <algorithm>

#include "little_endian.hpp"
#include "oarlock/sdk/text.hpp"

namespace oarlock::cli {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kEnd64 = "PK\6\6";
constexpr std::string_view kEnd64Locator = "PK\6\7";
constexpr size_t kLocatorSize = 20;
constexpr uint64_t kStored = 0, kDeflated = 8;
constexpr uint64_t kZip64Version = 45, kZip64Field = 1;
// In place of a size or an offset that is in the Zip64 field.
constexpr uint64_t kSeeZip64 = 0xffffffff;
constexpr uint64_t kLargestDeflateRatio = 1032;
constexpr uint64_t kMaxUnpackedGiB = 8;

// A member as the archive holds it.
struct Entry {
  std::string_view name, packed;
  uint64_t method, size, crc;
};

void expect(ByteReader& reader, std::string_view signature) {
  if (reader.take(signature.size()) != signature) reject("the archive's directory is corrupt");
}

uint64_t checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// A corrupt stream gives other bytes, which the caller's checksum finds.
std::string inflated(std::string_view packed, uint64_t size) {
  std::string out(size, '\0');
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  do {
    stream.avail_in = std::min<uint64_t>(packed.size() - stream.total_in, UINT32_MAX);
    stream.avail_out = std::min<uint64_t>(out.size() - stream.total_out, UINT32_MAX);
  } while (inflate(&stream, Z_NO_FLUSH) == Z_OK);
  inflateEnd(&stream);
  return out;
}

void read_zip64_field(std::string_view extra, std::initializer_list<uint64_t*> values) {
  for (ByteReader fields(extra, 0); fields.remaining() >= 4;) {
    const uint64_t id = fields.number(2);
    ByteReader field(fields.take(fields.number(2)), 0);
    for (uint64_t* value : values) {
      if (id == kZip64Field && *value == kSeeZip64) *value = field.number(8);
    }
  }
}

Entry read_entry(std::string_view bytes, ByteReader& directory) {
  expect(directory, kDirectoryEntry);
  directory.take(6);  // Versions and flags.
  const uint64_t method = directory.number(2);
  directory.take(4);  // The time.
  const uint64_t crc = directory.number(4);
  uint64_t packed_size = directory.number(4), size = directory.number(4);
  const uint64_t name_size = directory.number(2), extra_size = directory.number(2),
                 comment_size = directory.number(2);
  directory.take(8);  // The disk and attributes.
  uint64_t offset = directory.number(4);
  const std::string_view name = directory.take(name_size);
  read_zip64_field(directory.take(extra_size), {&size, &packed_size, &offset});
  directory.take(comment_size);

  ByteReader local(bytes, offset);
  expect(local, kLocalHeader);
  local.take(22);  // What the directory has said.
  const uint64_t local_name_size = local.number(2);
  local.take(local_name_size + local.number(2));
  const std::string_view packed = local.take(packed_size);
  if (method != kStored && method != kDeflated) {
    reject(cat(name, " is compressed by zip method ", method, ", which NumPy does not write"));
  }
  if (method == kStored ? size != packed_size : size / kLargestDeflateRatio > packed_size)
    reject(cat(name, " is corrupt: ", packed_size, " bytes cannot unpack to ", size));
  return {name, packed, method, size, crc};
}

ZipMember unpack(const Entry& entry) {
  std::string contents =
      entry.method == kStored ? std::string(entry.packed) : inflated(entry.packed, entry.size);
  if (checksum(contents) != entry.crc)
    reject(cat(entry.name, " is corrupt: its checksum is wrong"));
  return {std::string(entry.name), std::move(contents)};
}

struct Field {
  uint64_t value;
  size_t width;
};

std::string record(std::string_view signature, std::initializer_list<Field> fields) {
  std::string bytes(signature);
  for (const Field& field : fields) append_number(bytes, field.value, field.width);
  return bytes;
}

}  // namespace

std::vector<ZipMember> parse_zip(std::string_view bytes) {
  if (!bytes.starts_with(kZipMagic)) reject("it is not a .npz archive, as numpy.savez writes them");
  const size_t end = bytes.rfind(kEnd);
  if (end == bytes.npos) reject("it is truncated: the archive has no directory");
  ByteReader summary(bytes, end + 10);
  uint64_t count = summary.number(2);
  summary.take(4);
  uint64_t offset = summary.number(4);
  if (end >= kLocatorSize && bytes.substr(end - kLocatorSize).starts_with(kEnd64Locator)) {
    ByteReader summary64(bytes, ByteReader(bytes, end - kLocatorSize + 8).number(8));
    expect(summary64, kEnd64);
    summary64.take(28);
    count = summary64.number(8);
    summary64.take(8);
    offset = summary64.number(8);
  }
  std::vector<Entry> entries;
  uint64_t packed = 0, unpacked = 0;
  for (ByteReader directory(bytes, offset); entries.size() < count;) {
    const Entry& entry = entries.emplace_back(read_entry(bytes, directory));
    packed += entry.packed.size();
    unpacked += entry.size;
    if (packed > bytes.size()) reject("the archive is corrupt: its members overlap");
    if (unpacked > kMaxUnpackedGiB << 30)
      reject(cat("it unpacks to more than the limit of ", kMaxUnpackedGiB, " GiB"));
  }
  std::vector<ZipMember> members(entries.size());
  std::ranges::transform(entries, members.begin(), unpack);
  return members;
}

// Always in Zip64, so that one path serves every size.
std::string format_zip(const std::vector<ZipMember>& members) {
  constexpr uint64_t kUtf8Names = 0x800, kNewYear1980 = 0x21 << 16;
  std::string bytes, directory;
  for (const auto& [name, contents] : members) {
    if (name.size() > UINT16_MAX) reject("a name is too long for a .npz archive");
    const uint64_t size = contents.size();
    const std::string shared = record("", {{kZip64Version, 2},
                                           {kUtf8Names, 2},
                                           {kStored, 2},
                                           {kNewYear1980, 4},
                                           {checksum(contents), 4},
                                           {kSeeZip64, 4},
                                           {kSeeZip64, 4},
                                           {name.size(), 2}});
    directory += record(kDirectoryEntry, {{kZip64Version, 2}}) + shared;
    directory += record("", {{28, 2}, {0, 2}, {0, 8}, {kSeeZip64, 4}}) + name;
    directory += record("", {{kZip64Field, 2}, {24, 2}, {size, 8}, {size, 8}, {bytes.size(), 8}});
    bytes += record(kLocalHeader, {}) + shared + record("", {{20, 2}}) + name;
    bytes += record("", {{kZip64Field, 2}, {16, 2}, {size, 8}, {size, 8}});
    bytes += contents;
  }
  const uint64_t count = members.size(), offset = bytes.size();
  bytes += directory;
  bytes += record(kEnd64, {{44, 8}, {kZip64Version, 2}, {kZip64Version, 2}, {0, 8}});
  bytes += record("", {{count, 8}, {count, 8}, {directory.size(), 8}, {offset, 8}});
  bytes += record(kEnd64Locator, {{0, 4}, {offset + directory.size(), 8}, {1, 4}});
  bytes += record(kEnd, {{0, 4}, {UINT32_MAX, 4}, {kSeeZip64, 4}, {kSeeZip64, 4}, {0, 2}});
  return bytes;
}

}  // namespace oarlock::cli
