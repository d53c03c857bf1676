// How the C ABI crosses to Python: a handle is an integer, 0 for null, and a string is bytes.
// Nothing here checks a handle. The package oarlock.ir does, and is the only caller.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <bit>
#include <vector>

#include "oarlock/extension.hpp"
#include "oarlock/sdk/tensor.hpp"

namespace oarlock::python {

namespace py = pybind11;
using sdk::host;

using Address = uintptr_t;
using Addresses = std::vector<Address>;
using Integers = std::vector<int64_t>;

template <class T>
using Wire =
    std::conditional_t<std::is_pointer_v<T>, Address,
                       std::conditional_t<std::is_same_v<T, oar_string>, std::string_view, T>>;

template <class T>
T from_wire(Wire<T> value) {
  if constexpr (std::is_pointer_v<T>) {
    return std::bit_cast<T>(value);
  } else if constexpr (std::is_same_v<T, oar_string>) {
    return to_abi(value);
  } else {
    return value;
  }
}

template <class T>
auto to_wire(T value) {
  if constexpr (std::is_same_v<T, oar_error*>) {
    if (value) throw_error(value);
  } else if constexpr (std::is_pointer_v<T>) {
    return std::bit_cast<Address>(value);
  } else if constexpr (std::is_same_v<T, oar_string>) {
    return py::bytes(value.data, value.size);
  } else {
    return value;
  }
}

template <class Handle>
Addresses addresses(Handle* const* first, size_t count) {
  Addresses all(count);
  for (size_t i = 0; i < count; ++i) all[i] = to_wire(first[i]);
  return all;
}

template <class Handle>
Handle* const* handles(const Addresses& all) {
  return reinterpret_cast<Handle* const*>(all.data());
}

// Calls a function of the ABI whose last parameter takes its result.
template <class Result, class Function, class... Arguments>
Result result_of(Function function, Arguments... arguments) {
  Result result{};
  to_wire(function(arguments..., &result));
  return result;
}

// An error that the function returns is raised.
template <class Result, class... Parameters>
void bind(py::module_& module, const char* name, Result (*function)(Parameters...)) {
  module.def(name, [function](Wire<Parameters>... arguments) {
    return to_wire(function(from_wire<Parameters>(arguments)...));
  });
}

void bind_graph(py::module_& module);
void bind_builder(py::module_& module);
void bind_definitions(py::module_& module);

}  // namespace oarlock::python
