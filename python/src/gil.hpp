// Giving up the GIL in a way that a daemon thread survives when the interpreter exits.
#pragma once

#include <pybind11/pybind11.h>
#include <unistd.h>

namespace oarlock::python {

// An exiting interpreter ends a daemon thread that wants the GIL by unwinding it, which aborts in a
// destructor and may not cross the ABI. The thread sleeps instead, as it does from Python 3.14 on.
template <class Call>
auto or_sleep_for_ever(const Call& call) {
  try {
    return call();
  } catch (...) {
    for (;;) pause();
  }
}

// Use it in place of pybind11::gil_scoped_release.
class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    or_sleep_for_ever([this] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_;
};

using WithoutGil = pybind11::call_guard<ReleasedGil>;

}  // namespace oarlock::python
