// Keeps a fork from copying a lock that another thread holds, which the child could never take.
#pragma once

namespace oarlock::api {

// While one lives, a fork on another thread waits. For loading and compiling, which take shared
// locks and end soon; not for runs, whose state a child makes anew.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ~ForkDelay();
};

}  // namespace oarlock::api
