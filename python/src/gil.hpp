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

// Use it in place of pybind11::gil_scoped_acquire.
class HeldGil {
 public:
  HeldGil() : state_(or_sleep_for_ever(PyGILState_Ensure)) {}
  HeldGil(const HeldGil&) = delete;
  ~HeldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

// Python code gives up the GIL as it runs, so it too may be ended.
inline pybind11::object call_python(pybind11::handle function, const pybind11::tuple& arguments) {
  PyObject* result =
      or_sleep_for_ever([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (!result) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(result);
}

using WithoutGil = pybind11::call_guard<ReleasedGil>;

}  // namespace oarlock::python
