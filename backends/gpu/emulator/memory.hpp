// The memory of the emulated devices, and the host memory that is pinned for them.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "emulator/api.hpp"

namespace oarlock::gpu::emulator {

bool has_address_sanitizer();

class Memory {
 public:
  Memory();

  void* allocate(size_t bytes);
  void free(void* memory);
  void* allocate_pinned(size_t bytes);
  void free_pinned(void* memory);

  bool is_on_device(const void* start, size_t bytes) const;
  bool is_pinned(const void* start, size_t bytes) const;
  // Whether a kernel's parameter is the address of host memory that no device can reach.
  bool is_pageable_address(uintptr_t word) const;

  size_t capacity = size_t{4} << 30;
  size_t available() const { return capacity > used_ ? capacity - used_ : 0; }

  // Device memory is mapped only while one of these lives.
  class Access {
   public:
    explicit Access(const Memory& memory);
    Access(const Access&) = delete;
    ~Access();

   private:
    const Memory& memory_;
  };

  // Poisons the allocations that hold the ranges, apart from the ranges themselves.
  void confine_to(std::span<const EmulatedRange> ranges) const;
  void lift_confinement(std::span<const EmulatedRange> ranges) const;

 private:
  using Allocations = std::map<const char*, size_t>;

  void protect(int protection) const;

  char* region_;
  size_t used_ = 0;
  Allocations on_device_, pinned_;
};

}  // namespace oarlock::gpu::emulator
