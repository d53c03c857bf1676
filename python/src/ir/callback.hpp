// Calling Python from a callback of the C ABI, on any thread.
#pragma once

#include <functional>

#include "wire.hpp"

namespace oarlock::python {

// Calls a method of the Python object `self`. `arguments` and `take`, which is given the result,
// run with the GIL held. An exception becomes an error that raises it again when it is back in
// Python.
oar_error* call_method(void* self, const char* method, const std::function<py::tuple()>& arguments,
                       const std::function<void(py::handle)>& take = {});

template <class... Arguments>
oar_error* call_with(void* self, const char* method, Arguments... arguments) {
  return call_method(self, method, [&] { return py::make_tuple(to_wire(arguments)...); });
}

}  // namespace oarlock::python
