// The host's side of oar_base_api.
#include <algorithm>

#include "ir/log.hpp"
#include "ir/variable.hpp"

struct oar_error {
  int32_t code;
  std::string message;
  void* payload;
  oar_release_fn release_payload;
};

namespace oarlock::ir {
namespace {

// Stands in when there is no memory left even for an error.
oar_error out_of_memory{OAR_ERROR_MEMORY, "out of memory", nullptr, nullptr};

// Names from a file reach messages, which are C strings.
std::string without_nul(oar_string text) {
  std::string copy(from_abi(text));
  std::ranges::replace(copy, '\0', '?');
  return copy;
}

oar_error* error_new(int32_t code, oar_string message, void* payload, oar_release_fn release) {
  try {
    return new oar_error{code, without_nul(message), payload, release};
  } catch (const std::bad_alloc&) {
    if (release) release(payload);
    return &out_of_memory;
  }
}

void error_free(oar_error* error) {
  if (!error || error == &out_of_memory) return;
  if (error->release_payload) error->release_payload(error->payload);
  delete error;
}

oar_error* error_add_context(oar_error* error, oar_string context) {
  if (error == &out_of_memory) return error;
  error_free(guard([&] { error->message = cat(without_nul(context), ": ", error->message); }));
  return error;
}

}  // namespace

constinit const oar_base_api base_api{
    .struct_size = sizeof base_api,
    .error_new = error_new,
    .error_free = error_free,
    .error_code = [](const oar_error* error) { return error->code; },
    .error_message = [](const oar_error* error) { return error->message.c_str(); },
    .error_payload =
        [](const oar_error* error, oar_release_fn release) {
          return error->release_payload == release ? error->payload : nullptr;
        },
    .error_add_context = error_add_context,
    .log =
        [](int32_t level, oar_string message) {
          error_free(guard([&] { write_log(level, from_abi(message)); }));
        },
    .variable_new_tensor =
        [](oar_dtype dtype, oar_ints shape, oar_variable** out) {
          return guard([&] { *out = new_tensor(from_abi(dtype), from_abi(shape)).release(); });
        },
    .variable_wrap_tensor =
        [](const oar_tensor* tensor, void* owner, oar_release_fn release, oar_variable** out) {
          return guard([&] { *out = wrap_tensor(*tensor, owner, release).release(); });
        },
    .variable_new_view =
        [](oar_variable* tensor, oar_dtype dtype, oar_ints shape, size_t offset,
           oar_variable** out) {
          return guard([&] {
            *out = new_view(Variable::share(tensor), from_abi(dtype), from_abi(shape), offset)
                       .release();
          });
        },
    .variable_new_list =
        [](oar_variable* const* elements, size_t count, oar_variable** out) {
          return guard([&] { *out = new_list({elements, count}).release(); });
        },
    .variable_new_object =
        [](const char* type_name, void* object, oar_release_fn release, oar_variable** out) {
          return guard([&] { *out = new_object(type_name, object, release).release(); });
        },
    .variable_retain =
        [](oar_variable* variable) {
          variable->references.fetch_add(1, std::memory_order_relaxed);
        },
    .variable_release =
        [](oar_variable* variable) {
          if (variable && --variable->references == 0) delete variable;
        },
    .variable_is_exclusive = [](const oar_variable* variable) -> int32_t {
      return is_exclusive(*variable);
    },
    .variable_kind = [](const oar_variable* variable) { return variable->kind; },
    .variable_tensor = [](const oar_variable* variable) { return &variable->tensor; },
    .variable_elements =
        [](const oar_variable* variable, size_t* out_count) {
          *out_count = variable->elements.size();
          return Variable::abi_array(variable->elements);
        },
    .variable_object =
        [](const oar_variable* variable, const char* type_name) {
          const bool matches =
              variable->kind == OAR_VARIABLE_OBJECT && variable->object_type == type_name;
          return matches ? variable->owner : nullptr;
        },
    .variable_annotation = [](const oar_variable* variable) { return variable->annotation.abi(); },
    .variable_set_annotation =
        [](oar_variable* variable, oar_variable* annotation) {
          variable->annotation = Variable::share(annotation);
        },
    .variable_append =
        [](const oar_variable* list, oar_variable* element, oar_variable** out) {
          return guard([&] { *out = new_longer_list(*list, Variable::share(element)).release(); });
        },
};

namespace {

// The core uses only the SDK's errors and variables, so its own host table needs no more.
constinit const oar_host own_host{sizeof own_host, OAR_ABI_MAJOR, OAR_ABI_MINOR, &base_api};
[[gnu::constructor]] void set_own_host() { sdk::host = &own_host; }

}  // namespace
}  // namespace oarlock::ir
