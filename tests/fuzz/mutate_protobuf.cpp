// It needs no schema: bytes that parse as a message are taken for one, and fields that the same
// field numbers lead to are taken to be of one kind.
#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "mutators.hpp"

namespace oarlock::fuzz {
namespace {

enum WireType : uint64_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };
constexpr int kMaxDepth = 24;

struct Field {
  uint64_t number;
  uint64_t type;
  uint64_t value = 0;
  std::string bytes;
  std::vector<Field> fields;  // In place of `bytes`, if those are a message.
};
using Message = std::vector<Field>;

std::optional<uint64_t> take_varint(std::string_view& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(rest[0]);
    rest.remove_prefix(1);
    value |= uint64_t{byte & 127u} << shift;
    if (byte < 128) return value;
  }
  return std::nullopt;
}

void put_varint(std::string& out, uint64_t value) {
  for (; value >= 128; value >>= 7) out += static_cast<char>(value | 128);
  out += static_cast<char>(value);
}

bool is_text(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

// Empty if it is not a message.
Message parse(std::string_view rest, int depth = 0) {
  Message message;
  while (!rest.empty()) {
    const uint64_t tag = take_varint(rest).value_or(0);
    if (tag < 8) return {};
    Field& field = message.emplace_back(Field{tag >> 3, tag & 7});
    std::optional<uint64_t> size;
    if (field.type == kVarint || field.type == kBytes) size = take_varint(rest);
    if (field.type == kFixed32 || field.type == kFixed64) size = field.type == kFixed32 ? 4 : 8;
    if (!size) return {};
    if (field.type == kVarint) {
      field.value = *size;
      continue;
    }
    if (*size > rest.size()) return {};
    const std::string_view bytes = rest.substr(0, *size);
    rest.remove_prefix(*size);
    if (field.type == kBytes && depth < kMaxDepth && !is_text(bytes))
      field.fields = parse(bytes, depth + 1);
    if (field.fields.empty()) field.bytes = bytes;
  }
  return message;
}

std::string serialize(const Message& message) {
  std::string out;
  for (const Field& field : message) {
    put_varint(out, field.number << 3 | field.type);
    const std::string bytes = field.bytes + serialize(field.fields);
    if (field.type == kVarint) put_varint(out, field.value);
    if (field.type == kBytes) put_varint(out, bytes.size());
    out += bytes;
  }
  return out;
}

struct Place {
  Message* parent;
  size_t index;
  uint64_t parent_kind;
  uint64_t kind;

  Field& field() const { return (*parent)[index]; }
  Message::iterator position() const { return parent->begin() + static_cast<ptrdiff_t>(index); }
};

void list_places(Message& message, uint64_t kind, std::vector<Place>& out) {
  for (size_t i = 0; i < message.size(); ++i) {
    out.push_back({&message, i, kind, kind * 1'000'003 + message[i].number});
    list_places(message[i].fields, out.back().kind, out);
  }
}

template <class Predicate>
const Place* pick_where(const std::vector<Place>& places, Random& random, const Predicate& fits) {
  const Place* chosen = nullptr;
  size_t seen = 0;
  for (const Place& place : places) {
    if (fits(place) && random.one_in(++seen)) chosen = &place;
  }
  return chosen;
}

// Writes `value` over one element of an array of such values.
template <class T>
void overwrite(std::string& bytes, T value, Random& random) {
  if (bytes.size() >= sizeof value)
    std::memcpy(&bytes[random.below(bytes.size() / sizeof value) * sizeof value], &value,
                sizeof value);
}

std::string mutate_packed_varints(std::string_view rest, Random& random) {
  std::vector<int64_t> values;
  while (const auto value = take_varint(rest)) values.push_back(static_cast<int64_t>(*value));
  if (values.empty() || random.one_in(4)) values.push_back(1);
  int64_t& chosen = random.pick(values);
  chosen = edge_integer(random, chosen);
  if (random.one_in(4)) values.pop_back();
  std::string out;
  for (const int64_t value : values) put_varint(out, value);
  return out;
}

void change_value(Field& field, Random& random) {
  const int64_t integer = edge_integer(random, static_cast<int64_t>(field.value));
  const double real = edge_real(random);
  if (field.type == kVarint) {
    field.value = field.value <= 1 && random.one_in(3) ? !field.value : integer;
    return;
  }
  if (field.type == kFixed32) return overwrite(field.bytes, static_cast<float>(real), random);
  if (field.type == kFixed64) return overwrite(field.bytes, real, random);
  field.bytes += serialize(std::exchange(field.fields, {}));
  switch (is_text(field.bytes) ? 0 : random.below(6)) {
    case 0:
      field.bytes = mutate_bytes(field.bytes);
      break;
    case 1:
      return overwrite(field.bytes, static_cast<float>(real), random);
    case 2:
      return overwrite(field.bytes, static_cast<int32_t>(integer), random);
    case 3:
      return overwrite(field.bytes, integer, random);
    default:
      field.bytes = mutate_packed_varints(field.bytes, random);
  }
}

}  // namespace

std::string mutate_protobuf(std::string input, std::string_view other, Random& random) {
  Message message = parse(input);
  if (message.empty() || random.one_in(50)) return mutate_bytes(std::move(input));
  Message donor = parse(other);
  if (donor.empty() || random.one_in(2)) donor = message;
  std::vector<Place> places, gifts;
  list_places(message, 0, places);
  list_places(donor, 0, gifts);

  // Half of the time every kind of field is as likely as any other, however rare it is.
  const Place* place = &random.pick(places);
  if (random.one_in(2)) {
    const uint64_t salt = random.below(SIZE_MAX) | 1;
    const auto rank = [&](const Place& each) { return each.kind * salt; };
    const uint64_t kind = std::ranges::min(places, {}, rank).kind;
    place = pick_where(places, random, [&](const Place& each) { return each.kind == kind; });
  }
  const auto is_alike = [&](const Place& each) { return each.kind == place->kind; };
  const auto is_sibling = [&](const Place& each) { return each.parent_kind == place->parent_kind; };
  const auto is_number = [](const Place& each) {
    const Field& field = each.field();
    return field.type != kBytes || (field.fields.empty() && !is_text(field.bytes));
  };

  switch (random.below(12)) {
    case 0:
      place->parent->erase(place->position());
      break;
    case 1:
      place->parent->insert(place->position(), Field(place->field()));
      break;
    case 2:
      std::swap(place->field(), pick_where(places, random, is_alike)->field());
      break;
    case 3:
    case 4:
    case 5:
      if (const Place* gift = pick_where(gifts, random, is_alike)) place->field() = gift->field();
      break;
    case 6:
      if (const Place* gift = pick_where(gifts, random, is_sibling))
        place->parent->insert(place->position(), gift->field());
      break;
    case 7:
      if (random.one_in(4)) {
        place->field().number = 1 + random.below(20);
      } else {
        change_value(place->field(), random);
      }
      break;
    default:
      if (!is_number(*place)) place = pick_where(places, random, is_number);
      if (place) change_value(place->field(), random);
  }
  return serialize(message);
}

}  // namespace oarlock::fuzz
