// Giving freed memory back.
#pragma once

#include <malloc.h>

namespace oarlock::api {

// Gives the heap's free pages back to the system, where the C library can.
inline void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace oarlock::api
