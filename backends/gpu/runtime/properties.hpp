#pragma once

#include <string>

namespace oarlock::gpu {

struct Properties {
  std::string name;
  std::string architecture;  // "sm_90", "gfx90a".
  int multiprocessors = 0;
  int warp_size = 0;
};

}  // namespace oarlock::gpu
