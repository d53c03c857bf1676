// Making types and attributes.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "oarlock/sdk/ir.hpp"

namespace oarlock::sdk {

// An attribute's value before it has a context: 1, 0.5, true, "max", {1, 1}, a type, or an Attr.
class AttrValue {
 public:
  AttrValue() = default;
  AttrValue(Attr attr) : kind_(0), attr_(attr) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  AttrValue(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      const double wide = value;
      store(OAR_ATTR_FLOAT, &wide, 1);
    } else {
      const auto wide = static_cast<int64_t>(value);
      store(std::is_same_v<T, bool> ? OAR_ATTR_BOOL : OAR_ATTR_INT, &wide, 1);
    }
  }
  AttrValue(std::string_view text) { store(OAR_ATTR_STRING, text.data(), text.size()); }
  AttrValue(const char* text) : AttrValue(std::string_view(text)) {}
  AttrValue(const std::string& text) : AttrValue(std::string_view(text)) {}
  AttrValue(Ints ints) { store(OAR_ATTR_INTS, ints.data(), ints.size()); }
  AttrValue(const Dims& ints) : AttrValue(Ints(ints)) {}
  AttrValue(const std::vector<int64_t>& ints) : AttrValue(Ints(ints)) {}
  AttrValue(std::initializer_list<int64_t> ints) : AttrValue(Ints(ints.begin(), ints.size())) {}
  AttrValue(Floats floats) { store(OAR_ATTR_FLOATS, floats.data(), floats.size()); }
  AttrValue(const std::vector<double>& floats) : AttrValue(Floats(floats)) {}
  AttrValue(Type type) { store(OAR_ATTR_TYPE, &type, 1); }
  AttrValue(const std::vector<Attr>& array) { store(OAR_ATTR_ARRAY, array.data(), array.size()); }

  Attr in(oar_context* context) const {
    if (kind_ == 0) return attr_;
    const oar_attr_info info{kind_, bytes_.data(), count_};
    const oar_attr* attr = nullptr;
    check(host->ir->attr_new(context, &info, &attr));
    return attr;
  }

 private:
  template <class T>
  void store(int32_t kind, const T* items, size_t count) {
    kind_ = kind;
    count_ = count;
    if (count > 0) bytes_.assign(reinterpret_cast<const char*>(items), count * sizeof(T));
  }

  int32_t kind_ = OAR_ATTR_INTS;
  size_t count_ = 0;
  std::string bytes_;
  Attr attr_;
};

struct NamedAttr {
  std::string_view name;  // Borrowed.
  AttrValue value;
};

// Of two entries with one name the later counts. A null Attr is left out.
using Attrs = std::vector<NamedAttr>;

inline Attrs attrs_of(Op op) {
  Attrs attrs;
  for (const oar_named_attr& attr : op.attrs()) {
    attrs.push_back({from_abi(attr.name), Attr(attr.value)});
  }
  return attrs;
}

class Context {
 public:
  Context(oar_context* context) : context_(context) {}
  explicit Context(Op op) : context_(host->ir->op_context(op.abi())) {}

  Attr attr(const AttrValue& value) const { return value.in(context_); }
  Type tensor_type(DType dtype, const Dims& dims = {}) const {
    const oar_type* type = nullptr;
    check(host->ir->tensor_type(context_, to_abi(dtype), to_abi(Ints(dims)), &type));
    return type;
  }
  Type list_type(Type element) const {
    const oar_type* type = nullptr;
    check(host->ir->list_type(context_, element.abi(), &type));
    return type;
  }
  Type dialect_type(std::string_view name, const std::vector<AttrValue>& parameters = {}) const {
    std::vector<const oar_attr*> attrs;
    for (const AttrValue& parameter : parameters) attrs.push_back(attr(parameter).abi());
    const oar_type* type = nullptr;
    check(host->ir->dialect_type(context_, to_abi(name), attrs.data(), attrs.size(), &type));
    return type;
  }
  Attr dialect_attr(std::string_view name, const std::vector<AttrValue>& parameters = {}) const {
    std::vector<const oar_attr*> parts{attr(name).abi()};
    for (const AttrValue& parameter : parameters) parts.push_back(attr(parameter).abi());
    const oar_attr_info info{OAR_ATTR_DIALECT, parts.data(), parts.size()};
    const oar_attr* made = nullptr;
    check(host->ir->attr_new(context_, &info, &made));
    return made;
  }

 private:
  oar_context* context_;
};

}  // namespace oarlock::sdk
