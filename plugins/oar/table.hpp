// A file's strings, types and attributes, which the rest refers to by index.
#pragma once

#include "dialects.hpp"

namespace oarlock::oar {

class Table {
 public:
  Table(Cursor& cursor, const Dialects& dialects, Builder& builder);

  Attr attr(uint64_t index) const { return entry(index).attr; }
  std::string_view text(uint64_t index) const;
  Type type(uint64_t index) const;

 private:
  struct Entry {
    Attr attr;      // A type is held as an attribute.
    uint64_t size;  // With each part counted as often as it occurs, as its text form would.
  };

  const Entry& entry(uint64_t index) const;
  Entry read_plain(Cursor& cursor, int32_t kind) const;
  Entry read_tensor_type(Cursor& cursor) const;
  Entry read_composite(Cursor& cursor, uint64_t tag);
  Attr make_parametric(bool is_type, const std::vector<Attr>& parts) const;

  const Dialects& dialects_;
  Builder& b_;
  oar_context* context_;
  uint64_t expansion_left_;
  std::vector<Entry> entries_;
};

}  // namespace oarlock::oar
