#include "shared_code.hpp"

#include <algorithm>

namespace oarlock::codegen {
namespace {

// Paths go into #include lines and CMake as they are.
void check_path(std::string_view path) {
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
  sdk::require(!path.empty() && path.find_first_not_of(kAllowed) == path.npos &&
                   !path.starts_with('/') && path.find("..") == path.npos,
               "its emitter gave the path '", path, "'");
}

}  // namespace

void require_embeddable(size_t bytes) {
  // Code reaches its data through 32-bit offsets.
  if (bytes <= size_t{2000} << 20) return;
  sdk::unsupported(
      "the weights or the self-test's arrays need more than the 2,000 MiB that a program can "
      "embed");
}

size_t append_aligned(std::string& blob, std::string_view bytes) {
  constexpr size_t kAlignment = 64;
  const size_t offset = (blob.size() + kAlignment - 1) / kAlignment * kAlignment;
  require_embeddable(offset + bytes.size());
  blob.resize(offset);
  blob += bytes;
  return offset;
}

size_t SharedCode::add_weights(std::string_view bytes) {
  const size_t hash = std::hash<std::string_view>()(bytes);
  for (auto [same, end] = offsets_by_hash_.equal_range(hash); same != end; ++same) {
    if (weights_.compare(same->second, bytes.size(), bytes) == 0) return same->second;
  }
  return offsets_by_hash_.emplace(hash, append_aligned(weights_, bytes))->second;
}

const std::string& SharedCode::add_kernel(std::string_view expression, std::string_view stem) {
  const auto [entry, is_new] =
      kernel_names_.emplace(expression, cat(stem, "_", kernel_names_.size()));
  if (is_new)
    kernel_declarations_ += cat("  const Kernel& ", entry->second, " = keep(", expression, ");\n");
  return entry->second;
}

void SharedCode::add_file(std::string_view path, std::string_view contents) {
  check_path(path);
  const auto entry = files_.try_emplace(std::string(path), contents).first;
  sdk::require(entry->second == contents, "emitters gave two different files as ", path);
}

void SharedCode::add_line(int32_t place, std::string_view text) {
  sdk::require(place >= OAR_EMIT_INCLUDE && place <= OAR_EMIT_CMAKE,
               "its emitter gave a line the place ", place);
  if (place == OAR_EMIT_INCLUDE || place == OAR_EMIT_SOURCE) check_path(text);
  std::pair line(place, std::string(text));
  if (std::ranges::find(lines_, line) == lines_.end()) lines_.push_back(std::move(line));
}

std::string SharedCode::lines(int32_t place, std::string_view before,
                              std::string_view after) const {
  std::string text;
  for (const auto& line : lines_) {
    if (line.first == place) text += cat(before, line.second, after);
  }
  return text;
}

void SharedCode::refuse(sdk::Op op, std::string_view reason) {
  refused_.emplace(op.name());
  first_layer_by_refusal_.emplace(cat(op.name(), reason), op.location());
}

void SharedCode::fail_on_refused() const {
  std::string text;
  for (const auto& [refusal, layer] : first_layer_by_refusal_) {
    text += cat(text.empty() ? "" : "; ", refusal, layer.empty() ? "" : cat(" (", layer, ")"));
  }
  sdk::unsupported("cannot generate C++ for ", text);
}

}  // namespace oarlock::codegen
