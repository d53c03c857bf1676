#include "ir/context.hpp"

#include <algorithm>

#include "ir/catalog.hpp"
#include "ir/printer.hpp"
#include "ir/variable.hpp"

using namespace oarlock;
using namespace oarlock::ir;

namespace {

int one_deeper(int nesting) {
  require(nesting < kMaxNesting, "types and attributes nest deeper than the limit of ",
          kMaxNesting);
  return nesting + 1;
}

int nesting_around(std::span<const Attribute* const> attrs) {
  int deepest = 0;
  for (const Attribute* attr : attrs) {
    require(attr, "an attribute is missing");
    deepest = std::max(deepest, attr->nesting);
  }
  return one_deeper(deepest);
}

}  // namespace

bool oar_type::admits(DType other, Ints shape) const {
  if (!is_tensor()) return other == DType::kHandle;
  return dtype() == other && std::ranges::equal(dims, shape, [](int64_t declared, int64_t actual) {
           return declared == kUnknownDim || declared == actual;
         });
}

template <class Fill>
const Type* oar_context::unique_type(std::string text, const Fill& fill) {
  const std::lock_guard lock(mutex_);
  if (const auto found = types_.find(text); found != types_.end()) return found->second.get();
  auto type = std::make_unique<Type>();
  type->text = std::move(text);
  fill(*type);
  type->info.dims = to_abi(Ints(type->dims));
  const std::string_view key = type->text;
  return types_.emplace(key, std::move(type)).first->second.get();
}

const Type* oar_context::tensor_type(DType dtype, Ints dims) {
  check_dtype(to_abi(dtype));
  std::string text(name_of(dtype));
  text += '[';
  for (const int64_t dim : dims) {
    if (text.back() != '[') text += ',';
    dim == kUnknownDim ? append_text(text, '?') : append_text(text, dim);
  }
  text += ']';
  return unique_type(std::move(text), [&](Type& type) {
    Dims least = dims;  // No type is beyond every tensor, so sizes are safe to compute with.
    std::ranges::replace(least, kUnknownDim, 1);
    byte_size(dtype, least);
    type.info.kind = OAR_TYPE_TENSOR;
    type.info.dtype = to_abi(dtype);
    type.dims.assign(dims.begin(), dims.end());
  });
}

const Type* oar_context::list_type(const Type* element) {
  require(element, "a list needs an element type");
  return unique_type(cat("list<", element->text, ">"), [&](Type& type) {
    type.info.kind = OAR_TYPE_LIST;
    type.info.element = element;
    type.nesting = one_deeper(element->nesting);
  });
}

const Type* oar_context::dialect_type(std::string_view name,
                                      std::span<const Attribute* const> parameters) {
  const int nesting = nesting_around(parameters);
  verify_parametric('!', name, parameters);
  std::string text;
  print_parametric(text, '!', name, parameters);
  return unique_type(std::move(text), [&](Type& type) {
    type.name = name;
    type.nesting = nesting;
    type.parameters.assign(parameters.begin(), parameters.end());
    type.info.kind = OAR_TYPE_DIALECT;
    type.info.name = type.name.c_str();
    type.info.parameters = type.parameters.data();
    type.info.parameter_count = parameters.size();
    if (parameters.empty() || parameters[0]->info.kind != OAR_ATTR_TYPE) return;
    const Type& first = *parameters[0]->items<const Type*>()[0];
    if (first.info.kind == OAR_TYPE_TENSOR) {
      type.info.dtype = first.info.dtype;
      type.dims = first.dims;
    }
  });
}

const Attribute* oar_context::attr(const oar_attr_info& info) {
  const int32_t kind = info.kind;
  require(kind >= OAR_ATTR_BOOL && kind <= OAR_ATTR_DIALECT, "there is no attribute kind ", kind);
  const std::span parts(static_cast<const Attribute* const*>(info.data), info.count);
  const int nesting = kind >= OAR_ATTR_ARRAY ? nesting_around(parts) : 0;
  if (kind == OAR_ATTR_DIALECT) {
    require(!parts.empty() && parts[0]->info.kind == OAR_ATTR_STRING, "an attribute has no name");
    verify_parametric('#', parts[0]->string(), parts.subspan(1));
  }
  const bool is_single = kind <= OAR_ATTR_FLOAT || kind == OAR_ATTR_TYPE;
  const size_t count = is_single ? 1 : info.count;
  static_assert(sizeof(void*) == sizeof(int64_t));
  const std::string_view bytes(static_cast<const char*>(info.data),
                               kind == OAR_ATTR_STRING ? count : count * sizeof(int64_t));
  const std::lock_guard lock(mutex_);
  auto& known = attrs_[kind];
  if (const auto found = known.find(bytes); found != known.end()) return found->second.get();

  auto made = std::make_unique<Attribute>();
  made->bytes = bytes;
  made->info = {kind, made->bytes.data(), count};
  if (kind == OAR_ATTR_BOOL)
    require(made->integer() == 0 || made->integer() == 1, "a bool is 0 or 1");
  made->nesting = nesting;
  if (kind == OAR_ATTR_TYPE) {
    require(made->items<const Type*>()[0], "a type is missing");
    made->nesting = made->items<const Type*>()[0]->nesting;
  }
  const std::string_view key = made->bytes;
  return known.emplace(key, std::move(made)).first->second.get();
}
