// The bytes that say which compiled function a call needs.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "api/eager/call.hpp"

namespace oarlock::api {

class CallKey {
 public:
  // Unless `is_exact`, calls that differ only in sizes have one key. Sizes 0 and 1 stay apart:
  // broadcasting and `squeeze` go by them.
  CallKey(const Call& call, bool is_exact) {
    add(call.op.name);
    add(call.op.node);
    add(reinterpret_cast<intptr_t>(call.op.record));
    add(static_cast<int64_t>(call.op.first_result << 32 ^ call.op.result_count << 1) |
        call.op.shares_elements);
    for (const Argument& argument : call.arguments) {
      add(static_cast<int64_t>((argument.tensors.size() + argument.integers.size()) << 8) |
          argument.kind);
      for (const Tensor& tensor : argument.tensors)
        add(*tensor.state()->elements.layout, is_exact || argument.kind == Argument::kWeight);
      if (!is_exact && argument.kind == Argument::kSizes) continue;
      for (const int64_t value : argument.integers) add(value);
    }
    for (const Attribute& attribute : call.attributes) {
      add(attribute.name);
      add(attribute.kind);
      add(attribute.integer ^ std::bit_cast<int64_t>(attribute.real));
      add(attribute.bytes);
    }
  }

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(int64_t)};
  }

 private:
  void add(int64_t word) { words_.push_back(word); }

  void add(std::string_view text) {
    add(std::ssize(text));
    for (size_t start = 0; start < text.size(); start += sizeof(int64_t)) {
      uint64_t word = 0;
      for (const char letter : text.substr(start, sizeof word))
        word = word << 8 | static_cast<unsigned char>(letter);
      add(static_cast<int64_t>(word));
    }
  }

  void add(const Layout& layout, bool is_exact) {
    add(std::ssize(layout.shape) << 16 | static_cast<int64_t>(layout.dtype));
    for (const int64_t dim : layout.shape) add(is_exact ? dim : std::min<int64_t>(dim, 2));
  }

  boost::container::small_vector<int64_t, 96> words_;
};

}  // namespace oarlock::api
