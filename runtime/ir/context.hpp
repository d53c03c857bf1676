// Types and attributes, and the context that uniques them.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/support.hpp"

// The ABI's opaque handles are the core's own classes, so nothing is cast or wrapped.
namespace oarlock::ir {
using Type = oar_type;
using Attribute = oar_attr;
using Context = oar_context;
}  // namespace oarlock::ir

struct oar_type {
  // Also true of a dialect's type that wraps a tensor type.
  bool is_tensor() const { return info.dtype.bits != 0; }
  oarlock::DType dtype() const { return oarlock::from_abi(info.dtype); }
  // Whether a run-time tensor can be a value of this type.
  bool admits(oarlock::DType other, oarlock::Ints shape) const;

  oar_type_info info{sizeof info};
  std::vector<int64_t> dims;
  std::string name;
  std::vector<const oar_attr*> parameters;
  std::string text;
  int nesting = 0;
};

struct oar_attr {
  template <class T>
  std::span<const T> items() const {
    return {static_cast<const T*>(info.data), info.count};
  }
  int64_t integer() const { return items<int64_t>()[0]; }
  std::string_view string() const { return bytes; }

  oar_attr_info info{};
  std::string bytes;
  int nesting = 0;
};

// Shared by a program and its copies, which may be built on different threads.
struct oar_context {
  const oar_type* tensor_type(oarlock::DType dtype, oarlock::Ints dims);
  const oar_type* list_type(const oar_type* element);
  const oar_type* dialect_type(std::string_view name, std::span<const oar_attr* const> parameters);

  const oar_attr* attr(const oar_attr_info& info);
  const oar_attr* string(std::string_view text) {
    return attr({OAR_ATTR_STRING, text.data(), text.size()});
  }
  // A copy, followed by a NUL, that lives as long as the context.
  std::string_view intern(std::string_view text) { return string(text)->string(); }

 private:
  template <class Fill>
  const oar_type* unique_type(std::string text, const Fill& fill);

  std::mutex mutex_;
  std::unordered_map<std::string_view, std::unique_ptr<oar_type>> types_;
  std::array<std::unordered_map<std::string_view, std::unique_ptr<oar_attr>>, OAR_ATTR_DIALECT + 1>
      attrs_;
};
