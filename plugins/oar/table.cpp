#include "table.hpp"

#include <algorithm>

namespace oarlock::oar {
namespace {

// Entries that name each other could stand for a text of any length. Written out, they may together
// take this many times the graph's size, and this much more.
constexpr uint64_t kExpansionFactor = 64;
constexpr uint64_t kSpareExpansion = 16 << 20;

}  // namespace

Table::Table(Cursor& cursor, const Dialects& dialects, Builder& builder)
    : dialects_(dialects),
      b_(builder),
      context_(host->ir->program_context(builder.program().abi())),
      expansion_left_(kExpansionFactor * cursor.bytes_left() + kSpareExpansion) {
  for (size_t left = cursor.count(); left > 0; --left) {
    const uint64_t tag = cursor.number();
    if (tag >= OAR_ATTR_BOOL && tag <= OAR_ATTR_FLOATS) {
      entries_.push_back(read_plain(cursor, static_cast<int32_t>(tag)));
    } else {
      entries_.push_back(tag == kTensorType ? read_tensor_type(cursor)
                                            : read_composite(cursor, tag));
    }
  }
}

const Table::Entry& Table::entry(uint64_t index) const {
  require_sound(index < entries_.size(), "its table has no entry ", index);
  return entries_[index];
}

std::string_view Table::text(uint64_t index) const {
  require_sound(attr(index).kind() == OAR_ATTR_STRING, "entry ", index, " is not a string");
  return attr(index).as_string();
}

Type Table::type(uint64_t index) const {
  require_sound(attr(index).kind() == OAR_ATTR_TYPE, "entry ", index, " is not a type");
  return attr(index).as_type();
}

Table::Entry Table::read_plain(Cursor& cursor, int32_t kind) const {
  const std::string_view bytes = cursor.text();
  const size_t width = kind == OAR_ATTR_STRING ? 1 : sizeof(int64_t);
  require_sound(kind <= OAR_ATTR_FLOAT ? bytes.size() == width : bytes.size() % width == 0,
                "a number does not have 8 bytes");
  std::vector<uint64_t> items(bytes.size() / sizeof(uint64_t) + 1);  // Aligned, unlike the file.
  std::ranges::copy(bytes, reinterpret_cast<char*>(items.data()));
  const oar_attr_info info{kind, items.data(), bytes.size() / width};
  const oar_attr* made = nullptr;
  check(host->ir->attr_new(context_, &info, &made));
  return {made, bytes.size() + 1};
}

Table::Entry Table::read_tensor_type(Cursor& cursor) const {
  const size_t count = cursor.count();
  require_sound(count > 0, "a tensor type has no dtype");
  const DType dtype = dtype_named(text(cursor.number()));
  Dims dims;
  while (dims.size() + 1 < count) dims.push_back(static_cast<int64_t>(cursor.number() - 1));
  return {b_.attr(b_.tensor_type(dtype, dims)), count * sizeof(int64_t)};
}

Table::Entry Table::read_composite(Cursor& cursor, uint64_t tag) {
  require_sound(
      tag == OAR_ATTR_ARRAY || tag == OAR_ATTR_DIALECT || tag == kListType || tag == kDialectType,
      "there is no kind of entry ", tag);
  std::vector<Attr> parts;
  uint64_t size = 1;
  for (size_t left = cursor.count(); left > 0; --left) {
    const Entry& part = entry(cursor.number());
    if (part.size > expansion_left_)
      unsupported("written out, its types and attributes would dwarf the file");
    expansion_left_ -= part.size;
    size += part.size;
    parts.push_back(part.attr);
  }
  if (tag == OAR_ATTR_ARRAY) return {b_.attr(parts), size};
  require_sound(!parts.empty(), "an entry lacks its first part");
  if (tag == kListType) return {b_.attr(b_.list_type(parts[0].as_type())), size};
  return {make_parametric(tag == kDialectType, parts), size};
}

Attr Table::make_parametric(bool is_type, const std::vector<Attr>& parts) const {
  const std::string_view name = parts[0].as_string();
  const auto& [version, functions] = dialects_.upgrade_for(name);
  if (const auto upgrade = is_type ? functions.upgrade_type : functions.upgrade_attribute) {
    const oar_attr* replacement = nullptr;
    check(upgrade(functions.data, context_, version, to_abi(name),
                  reinterpret_cast<const oar_attr* const*>(parts.data() + 1), parts.size() - 1,
                  &replacement));
    if (replacement) return replacement;
  }
  const std::vector<AttrValue> parameters(parts.begin() + 1, parts.end());
  return is_type ? b_.attr(b_.dialect_type(name, parameters)) : b_.dialect_attr(name, parameters);
}

}  // namespace oarlock::oar
