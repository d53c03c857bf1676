#include "record.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "oarlock/paddle/types.hpp"

namespace oarlock::pdiparams {
namespace {

using namespace sdk;

static_assert(std::endian::native == std::endian::little);

// The description is a protobuf message of two integer fields, too small to load a library for.
constexpr uint64_t kDtypeTag = 0x08, kDimTag = 0x10, kPackedDimsTag = 0x12;
constexpr uint32_t kMaxDescriptionBytes = 256;

template <class T>
T read_number(Stream& stream) {
  T number{};
  stream.read(&number, sizeof number);
  return number;
}

template <class T>
void append_number(std::string& out, T number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fu} << shift;
    if (byte < 0x80) return value;
  }
  fail("the file is corrupt: a tensor's description cannot be parsed");
}

void append_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void take_dim(std::string_view& bytes, Dims& dims) {
  require(dims.size() < kMaxRank, "a tensor's rank is above the limit of ", kMaxRank);
  dims.push_back(static_cast<int64_t>(take_varint(bytes)));
  require(dims.back() >= 0, "the file is corrupt: a tensor has the dimension ", dims.back());
}

void parse_description(std::string_view bytes, RecordHeader& header) {
  while (!bytes.empty()) {
    const uint64_t tag = take_varint(bytes);
    if (tag == kDtypeTag) {
      const auto code = static_cast<int32_t>(take_varint(bytes));
      header.dtype = paddle::dtype_by(&paddle::DTypeNames::code, code).dtype;
    } else if (tag == kDimTag) {
      take_dim(bytes, header.dims);
    } else {
      require(tag == kPackedDimsTag, "the file is corrupt: a tensor's description has the tag ",
              tag);
      const uint64_t size = take_varint(bytes);
      require(size <= bytes.size(), "the file is corrupt: a tensor's description is cut short");
      std::string_view packed = bytes.substr(0, size);
      bytes.remove_prefix(size);
      while (!packed.empty()) take_dim(packed, header.dims);
    }
  }
  require(header.dtype != DType::kNone, "the file is corrupt: a tensor has no dtype");
}

void read_version(Stream& stream) {
  const auto version = read_number<uint32_t>(stream);
  require(version == 0, "the file is corrupt: a tensor's version is ", version, " instead of 0");
}

}  // namespace

uint64_t RecordHeader::element_bytes() const {
  auto size = static_cast<int64_t>(size_of(dtype));
  for (const int64_t dim : dims) {
    require(!__builtin_mul_overflow(size, std::max<int64_t>(dim, 1), &size), "the shape ",
            AsShape{dims}, " is too large");
  }
  return element_count(dims) == 0 ? 0 : size;
}

RecordHeader read_header(Stream& stream) {
  RecordHeader header;
  read_version(stream);
  header.lod_levels = read_number<uint64_t>(stream);
  require(header.lod_levels <= kMaxLodLevels, "the file is corrupt: a tensor has ",
          header.lod_levels, " levels of LoD");
  for (uint64_t level = 0; level < header.lod_levels; ++level) {
    const auto size = read_number<uint64_t>(stream);
    require(size % sizeof size == 0, "the file is corrupt: a level of LoD has ", size, " bytes");
    append_number(header.lod, size);
    header.lod += stream.read(size);
  }
  read_version(stream);
  const auto size = read_number<uint32_t>(stream);
  require(size <= kMaxDescriptionBytes, "the file is corrupt: a tensor's description has ", size,
          " bytes");
  parse_description(stream.read(size), header);
  return header;
}

void read_elements(Stream& stream, const RecordHeader& header, char* out) {
  const std::span elements(out, header.element_bytes());
  stream.read(out, elements.size());
  // Kernels take only 0 and 1 for booleans.
  if (header.dtype == DType::kBool) std::ranges::replace_if(elements, std::identity(), 1);
}

std::string format_header(const RecordHeader& header) {
  std::string description;
  append_varint(description, kDtypeTag);
  append_varint(description, paddle::names_of(header.dtype).code);
  for (const int64_t dim : header.dims) {
    append_varint(description, kDimTag);
    append_varint(description, dim);
  }
  std::string bytes;
  append_number(bytes, uint32_t{0});
  append_number(bytes, header.lod_levels);
  bytes += header.lod;
  append_number(bytes, uint32_t{0});
  append_number(bytes, static_cast<uint32_t>(description.size()));
  return bytes + description;
}

}  // namespace oarlock::pdiparams
