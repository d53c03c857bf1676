// Reading the arguments of a call from Python. Generated code calls this.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "oarlock/arguments.hpp"
#include "tensor_type.hpp"

namespace oarlock::python {

extern PyMethodDef functions[];

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Owned = std::unique_ptr<PyObject, Release>;
// Throws PythonError for null.
Owned own(PyObject* object);

// Each gives false if the object is of another type.
bool convert(PyObject* object, Tensor& out);
bool convert(PyObject* object, bool& out);
bool convert(PyObject* object, int64_t& out);
bool convert(PyObject* object, double& out);
bool convert(PyObject* object, DType& out);
bool convert(PyObject* object, std::string_view& out);
bool convert(PyObject* object, TensorOrNumber& out);
bool convert(PyObject* object, IntList& out);
bool convert(PyObject* object, Padding& out);
bool convert(PyObject* object, std::vector<double>& out);
bool convert(PyObject* object, std::vector<Tensor>& out);
template <class T>
bool convert(PyObject* object, std::optional<T>& out) {
  return convert(object, out.emplace());
}

PyObject* wrap(const std::vector<Tensor>& tensors);
PyObject* wrap(const std::pair<Tensor, Tensor>& tensors);

// Lets other threads run while it lives, if the work is worth what that costs.
class GilRelease {
 public:
  explicit GilRelease(int64_t element_count)
      : saved_(element_count >= kWorthwhileElements ? PyEval_SaveThread() : nullptr) {}
  GilRelease(const GilRelease&) = delete;
  ~GilRelease() {
    if (saved_) restore_gil(saved_);
  }

 private:
  static constexpr int64_t kWorthwhileElements = 1 << 14;
  PyThreadState* saved_;
};

struct Signature {
  static constexpr size_t kMaxParameters = 10;

  const char* function;
  std::array<const char*, kMaxParameters + 1> names;  // Up to the first null.
  bool is_variadic;
};

class Arguments {
 public:
  Arguments(const Signature& signature, PyObject* const* values, Py_ssize_t count,
            PyObject* keywords);

  template <class T>
  void read(size_t index, T& out) {
    if (slots_[index] && !convert(slots_[index], out)) refuse(index);
  }
  template <class T>
  void read_unless_none(size_t index, T& out) {
    if (slots_[index] != Py_None) read(index, out);
  }
  template <class T>
  void read_required(size_t index, T& out) {
    if (!slots_[index] || !convert(slots_[index], out)) refuse(index);
  }
  // Separate tensors, or one list of them.
  void read_rest(size_t index, std::vector<Tensor>& out);

  template <class Body>
  PyObject* result_of(const Body& body) {
    const auto run = [&] {
      const GilRelease released(element_count());
      return body();
    };
    if constexpr (std::is_void_v<decltype(body())>) {
      run();
      Py_RETURN_NONE;
    } else {
      return wrap(run());
    }
  }

 private:
  [[noreturn]] void refuse(size_t index) const;
  void add_keyword(PyObject* keyword, PyObject* value);
  int64_t element_count() const;

  const Signature& signature_;
  PyObject* const* values_;
  size_t count_;
  std::array<PyObject*, Signature::kMaxParameters> slots_{};
};

PyObject* invoke(const Signature& signature, PyObject* const* values, Py_ssize_t count,
                 PyObject* keywords, PyObject* (*body)(Arguments&));

inline PyCFunction as_method(PyObject* (*fast)(PyObject*, PyObject* const*, Py_ssize_t,
                                               PyObject*)) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(fast));
}

}  // namespace oarlock::python
