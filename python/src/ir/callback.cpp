#include "callback.hpp"

#include "../gil.hpp"

namespace oarlock::python {
namespace {

oar_error* to_error(const py::error_already_set& exception) {
  const std::string cause = cat(Py_TYPE(exception.value().ptr())->tp_name, " in Python");
  // Nothing may swallow an interrupt, as constant folding does other errors.
  const ErrorCode code =
      exception.matches(PyExc_Exception) ? ErrorCode::kInvalid : ErrorCode::kCancelled;
  return error_with_cause(code, cause, [exception, cause](std::string_view message) {
    const py::gil_scoped_acquire gil;
    const py::handle raised = exception.value();
    if (message.size() > cause.size() && py::hasattr(raised, "add_note")) {
      const std::string_view context = message.substr(0, message.rfind(": "));
      raised.attr("add_note")(
          py::bytes(cat("in ", context)).attr("decode")("utf-8", "backslashreplace"));
    }
    throw exception;  // NOLINT(misc-throw-by-value-catch-by-reference): it is the stored one.
  });
}

}  // namespace

oar_error* call_method(void* self, const char* method, const std::function<py::tuple()>& arguments,
                       const std::function<void(py::handle)>& take) {
  const PyGILState_STATE gil = or_sleep_for_ever(PyGILState_Ensure);
  oar_error* error = sdk::guard([&] {
    try {
      const py::object function = py::handle(static_cast<PyObject*>(self)).attr(method);
      const py::tuple given = arguments();
      const auto result = py::reinterpret_steal<py::object>(
          or_sleep_for_ever([&] { return PyObject_CallObject(function.ptr(), given.ptr()); }));
      if (!result) throw py::error_already_set();
      if (take) take(result);
    } catch (const py::error_already_set& exception) {
      throw sdk::Error(to_error(exception));
    }
  });
  PyGILState_Release(gil);
  return error;
}

}  // namespace oarlock::python
