// The host's side of a variable.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "ir/support.hpp"

namespace oarlock::ir {

// Shared by a list and those made by appending to it. Each slot is written once.
struct ListStore {
  std::vector<Variable> slots;
  std::atomic<size_t> taken;
};

}  // namespace oarlock::ir

struct oar_variable {
  ~oar_variable();

  std::atomic<size_t> references{1};
  int32_t kind = OAR_VARIABLE_TENSOR;
  oar_tensor tensor{};          // A handle to this variable, for a list or an object.
  std::vector<int64_t> layout;  // The shape, then the strides.
  std::shared_ptr<oarlock::ir::ListStore> store;
  std::span<const oarlock::sdk::Variable> elements;  // The start of the store.
  std::string object_type;
  oarlock::sdk::Variable annotation;

  oarlock::sdk::Variable viewed;
  bool owns_memory = false;  // As against borrowing what others may also reach.
  void* owner = nullptr;
  oar_release_fn release_owner = nullptr;
  // A count of bytes that this tensor's are part of while it lives.
  std::shared_ptr<std::atomic<size_t>> meter;
};

namespace oarlock::ir {

inline constexpr size_t kAlignment = 64;

// Fails unless it is a valid tensor of under 2^48 bytes.
size_t byte_size(DType dtype, Ints shape);
void check_dtype(oar_dtype dtype);

Variable new_tensor(DType dtype, Ints shape);
Variable wrap_tensor(const oar_tensor& tensor, void* owner, oar_release_fn release);
Variable new_view(Variable viewed, DType dtype, Ints shape, size_t byte_offset);
Variable new_list(std::span<oar_variable* const> elements, size_t spare = 0);
Variable new_longer_list(const oar_variable& list, Variable element);
Variable new_object(const char* type_name, void* object, oar_release_fn release);
bool is_exclusive(const oar_variable& variable);

}  // namespace oarlock::ir
