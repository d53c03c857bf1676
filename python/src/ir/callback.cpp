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
    const HeldGil gil;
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
  const HeldGil gil;
  return sdk::guard([&] {
    try {
      const py::object function = py::handle(static_cast<PyObject*>(self)).attr(method);
      const py::object result = call_python(function, arguments());
      if (take) take(result);
    } catch (const py::error_already_set& exception) {
      throw sdk::Error(to_error(exception));
    }
  });
}

}  // namespace oarlock::python
