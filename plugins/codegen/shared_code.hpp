// What the variants of a project share: weights, kernels, and the files and lines that they need.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "oarlock/sdk/emit_cpp.hpp"

namespace oarlock::codegen {

// Fails if a program cannot hold so much data.
void require_embeddable(size_t bytes);
// Appends them at the next multiple of 64, and gives that offset.
size_t append_aligned(std::string& blob, std::string_view bytes);

class SharedCode {
 public:
  // Gives the offset. Equal bytes are stored once.
  size_t add_weights(std::string_view bytes);
  // Gives the kernel's name. Equal expressions are made once.
  const std::string& add_kernel(std::string_view expression, std::string_view stem);
  void add_file(std::string_view path, std::string_view contents);
  // Any place but OAR_EMIT_STATEMENT.
  void add_line(int32_t place, std::string_view text);

  // Notes an operation for the error that lists them all.
  void refuse(sdk::Op op, std::string_view reason);
  // The names of their operators.
  const std::set<std::string>& refused() const { return refused_; }
  [[noreturn]] void fail_on_refused() const;

  const std::string& weights() const { return weights_; }
  const std::string& kernel_declarations() const { return kernel_declarations_; }
  const std::map<std::string, std::string>& files() const { return files_; }
  // Each between these two texts.
  std::string lines(int32_t place, std::string_view before, std::string_view after) const;

 private:
  std::string weights_;
  std::unordered_multimap<size_t, size_t> offsets_by_hash_;
  std::map<std::string, std::string> kernel_names_;
  std::string kernel_declarations_;
  std::map<std::string, std::string> files_;
  std::vector<std::pair<int32_t, std::string>> lines_;
  std::set<std::string> refused_;
  std::map<std::string, std::string> first_layer_by_refusal_;
};

}  // namespace oarlock::codegen
