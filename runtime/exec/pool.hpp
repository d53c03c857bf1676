// Memory for a plan's many small parts, which all go at once.
#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <span>
#include <utility>
#include <vector>

#include "oarlock/base.h"

namespace oarlock::exec {

class Pool {
 public:
  ~Pool() {
    for (const auto& [destroy, object] : destructors_) destroy(object);
  }

  void* allocate(size_t bytes, oar_release_fn destroy = nullptr) {
    void* memory = memory_.allocate(std::max<size_t>(bytes, 1), alignof(std::max_align_t));
    if (destroy) destructors_.emplace_back(destroy, memory);
    return memory;
  }
  // Zeroed.
  template <class T>
  std::span<T> array(size_t count) {
    T* first = static_cast<T*>(allocate(count * sizeof(T)));
    std::uninitialized_value_construct_n(first, count);
    return {first, count};
  }

 private:
  std::pmr::monotonic_buffer_resource memory_;
  std::vector<std::pair<oar_release_fn, void*>> destructors_;
};

}  // namespace oarlock::exec
