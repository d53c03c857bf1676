// Read-only handles to a program's parts. Each is one pointer, and may be null.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "oarlock/sdk/tensor.hpp"

namespace oarlock::sdk {

template <class Abi>
class Handle {
 public:
  Handle() = default;
  Handle(Abi* abi) : abi_(abi) {}
  explicit operator bool() const { return abi_ != nullptr; }
  // Also serves as a key for maps.
  Abi* abi() const { return abi_; }
  friend bool operator==(Handle a, Handle b) { return a.abi_ == b.abi_; }

 protected:
  Abi* abi_ = nullptr;
};

template <class Wrapper, class Abi>
std::span<const Wrapper> wrap_array(Abi* const* first, size_t count) {
  static_assert(sizeof(Wrapper) == sizeof(Abi*));
  return {reinterpret_cast<const Wrapper*>(first), count};
}

class Attr;
class Block;
class Op;

class Type : public Handle<const oar_type> {
 public:
  using Handle::Handle;

  // Also true of a dialect's type that wraps a tensor type.
  bool is_tensor() const { return dtype() != DType::kNone; }
  bool is_list() const { return info().kind == OAR_TYPE_LIST; }
  DType dtype() const { return from_abi(info().dtype); }
  Ints dims() const { return from_abi(info().dims); }
  size_t rank() const { return info().dims.size; }
  Type element() const { return info().element; }
  // Of a dialect's type; otherwise empty.
  std::string_view name() const { return info().name ? info().name : ""; }
  std::span<const Attr> parameters() const;
  std::string_view text() const { return from_abi(host->ir->type_text(abi_)); }

 private:
  const oar_type_info& info() const {
    require(abi_, "a type is missing");
    return *host->ir->type_info(abi_);
  }
};

inline void append_text(std::string& out, Type type) { out += type.text(); }

// The accessors fail on an attribute of another kind.
class Attr : public Handle<const oar_attr> {
 public:
  using Handle::Handle;

  // An OAR_ATTR_ value, or 0 if null.
  int32_t kind() const { return abi_ ? host->ir->attr_info(abi_)->kind : 0; }
  bool as_bool() const { return as_int() != 0; }
  int64_t as_int() const {
    return items<int64_t>(kind() == OAR_ATTR_BOOL ? OAR_ATTR_BOOL : OAR_ATTR_INT, "an integer")[0];
  }
  double as_float() const {
    if (kind() == OAR_ATTR_INT) return static_cast<double>(as_int());
    return items<double>(OAR_ATTR_FLOAT, "a number")[0];
  }
  std::string_view as_string() const {
    const auto chars = items<char>(OAR_ATTR_STRING, "a string");
    return {chars.data(), chars.size()};
  }
  Ints as_ints() const { return items<int64_t>(OAR_ATTR_INTS, "a list of integers"); }
  Floats as_floats() const { return items<double>(OAR_ATTR_FLOATS, "a list of floats"); }
  Type as_type() const { return items<const oar_type*>(OAR_ATTR_TYPE, "a type")[0]; }
  std::span<const Attr> as_array() const { return items<Attr>(OAR_ATTR_ARRAY, "an array"); }
  // Of a dialect's attribute.
  std::string_view name() const { return dialect_parts()[0].as_string(); }
  std::span<const Attr> parameters() const { return dialect_parts().subspan(1); }

 private:
  std::span<const Attr> dialect_parts() const {
    return items<Attr>(OAR_ATTR_DIALECT, "a dialect's");
  }
  template <class T>
  std::span<const T> items(int32_t wanted, const char* description) const {
    const oar_attr_info* info = abi_ ? host->ir->attr_info(abi_) : nullptr;
    if (!info || info->kind != wanted) fail("an attribute is missing or is not ", description);
    return {static_cast<const T*>(info->data), info->count};
  }
};

inline std::span<const Attr> Type::parameters() const {
  return wrap_array<Attr>(info().parameters, info().parameter_count);
}

class Value : public Handle<oar_value> {
 public:
  using Handle::Handle;

  Type type() const {
    require(abi_, "an operand is missing");
    return host->ir->value_type(abi_);
  }
  DType dtype() const { return type().dtype(); }
  Ints dims() const { return type().dims(); }
  size_t rank() const { return type().rank(); }
  // A negative axis counts from the end. Fails if there is no such axis.
  int64_t dim(int64_t axis) const {
    const Ints all = dims();
    const auto rank = static_cast<int64_t>(all.size());
    require(axis >= -rank && axis < rank, type(), " has no axis ", axis);
    return all[axis < 0 ? axis + rank : axis];
  }

  // Null for a block's argument, and for a null value.
  Op producer() const;
  // Null unless the producer has this name.
  Op producer(std::string_view name) const;
  size_t result_index() const {
    size_t index = 0;
    host->ir->value_producer(abi_, &index);
    return index;
  }
  Block block() const;
  size_t use_count() const { return host->ir->value_use_count(abi_); }
  // One entry for each use.
  std::vector<Op> users() const;
  // Null unless there is exactly one use.
  Op only_user() const;

  // Null unless the value is a constant.
  Variable constant() const {
    return Variable::share(abi_ ? host->ir->value_constant(abi_) : nullptr);
  }
  bool is_constant() const { return abi_ && host->ir->value_constant(abi_); }
  // The elements of a small integer tensor, some perhaps kUnknownElement; empty if none is known.
  Ints known() const { return abi_ ? from_abi(host->ir->value_known(abi_)) : Ints(); }
};

using Values = std::vector<Value>;

class Op : public Handle<oar_op> {
 public:
  using Handle::Handle;
  Op(const oar_op* abi) : Handle(const_cast<oar_op*>(abi)) {}

  std::string_view name() const { return from_abi(info().name); }
  // False for a null operation.
  bool is(std::string_view wanted) const { return abi_ && name() == wanted; }
  std::string_view location() const { return from_abi(info().location); }
  bool has_trait(uint32_t trait) const { return (info().traits & trait) == trait; }
  bool is_registered() const { return info().is_registered != 0; }
  bool is_erased() const { return info().is_erased != 0; }

  // The spans last until the operation is edited.
  std::span<const Value> operands() const {
    return wrap_array<Value>(info().operands, info().operand_count);
  }
  std::span<const Value> results() const {
    return wrap_array<Value>(info().results, info().result_count);
  }
  std::span<const oar_named_attr> attrs() const { return {info().attrs, info().attr_count}; }
  // Null if omitted or out of range.
  Value operand(size_t index) const {
    return index < operands().size() ? operands()[index] : Value();
  }
  Value result(size_t index = 0) const {
    return index < results().size() ? results()[index] : Value();
  }
  size_t region_count() const { return info().region_count; }
  Block region(size_t index) const;

  // Null if absent.
  Attr attr(std::string_view name) const { return host->ir->op_attr(abi_, to_abi(name)); }
  bool bool_attr(std::string_view name) const { return present(name).as_bool(); }
  int64_t int_attr(std::string_view name) const { return present(name).as_int(); }
  double float_attr(std::string_view name) const { return present(name).as_float(); }
  std::string_view string_attr(std::string_view name) const { return present(name).as_string(); }
  Ints ints_attr(std::string_view name) const { return present(name).as_ints(); }
  Floats floats_attr(std::string_view name) const { return present(name).as_floats(); }
  Type type_attr(std::string_view name) const { return present(name).as_type(); }

  Block block() const;
  Op next() const { return host->ir->op_next(abi_); }
  Op previous() const { return host->ir->op_previous(abi_); }
  // Both are in one block.
  bool precedes(Op other) const { return host->ir->op_precedes(abi_, other.abi_) != 0; }

 private:
  const oar_op_info& info() const { return *host->ir->op_info(abi_); }
  Attr present(std::string_view name) const {
    const Attr found = attr(name);
    require(found.abi(), "the attribute '", name, "' is missing");
    return found;
  }
};

// Null if no plugin defines the operator.
inline const char* signature_of(std::string_view name) {
  return host->ir->op_signature(to_abi(name));
}

class Block : public Handle<oar_block> {
 public:
  using Handle::Handle;

  Op first() const { return host->ir->block_first(abi_); }
  Op last() const { return host->ir->block_last(abi_); }
  Op parent() const { return host->ir->block_parent(abi_); }
  std::span<const Value> arguments() const {
    size_t count = 0;
    oar_value* const* first = host->ir->block_arguments(abi_, &count);
    return wrap_array<Value>(first, count);
  }
  // A snapshot, so the block may be edited while it is walked; skip what `is_erased`.
  std::vector<Op> ops() const {
    std::vector<Op> all;
    for (Op op = first(); op; op = op.next()) all.push_back(op);
    return all;
  }
};

struct Parameter {
  Type type;       // Null if there is no such parameter.
  Variable bytes;  // Null if it is only declared.
};

class Program : public Handle<const oar_program> {
 public:
  using Handle::Handle;

  Block body() const { return host->ir->program_body(abi_); }
  size_t parameter_count() const { return host->ir->program_parameter_count(abi_); }
  std::string_view parameter_name(size_t index) const {
    return from_abi(host->ir->program_parameter_name(abi_, index));
  }
  Parameter parameter(std::string_view name) const {
    const oar_parameter found = host->ir->program_parameter(abi_, to_abi(name));
    return {found.type, Variable::share(found.bytes)};
  }
  Attr attr(std::string_view name) const { return host->ir->program_attr(abi_, to_abi(name)); }
};

class Options : public Handle<const oar_options> {
 public:
  using Handle::Handle;
  Attr operator[](std::string_view name) const { return host->ir->option(abi_, to_abi(name)); }
};

inline Op Value::producer() const {
  return abi_ ? Op(host->ir->value_producer(abi_, nullptr)) : Op();
}
inline Op Value::producer(std::string_view name) const {
  const Op op = producer();
  return op.is(name) ? op : Op();
}
inline Block Value::block() const { return host->ir->value_block(abi_); }
inline std::vector<Op> Value::users() const {
  std::vector<Op> all(use_count());
  for (size_t use = 0; use < all.size(); ++use) all[use] = host->ir->value_user(abi_, use, nullptr);
  return all;
}
inline Op Value::only_user() const {
  return use_count() == 1 ? Op(host->ir->value_user(abi_, 0, nullptr)) : Op();
}
inline Block Op::block() const { return host->ir->op_block(abi_); }
inline Block Op::region(size_t index) const {
  require(index < region_count(), "there is no region ", index);
  return info().regions[index];
}

}  // namespace oarlock::sdk
