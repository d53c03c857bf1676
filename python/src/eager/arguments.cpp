#include "arguments.hpp"

namespace oarlock::python {
namespace {

template <class... Parts>
[[noreturn]] void raise_type_error(const char* format, Parts... parts) {
  PyErr_Format(PyExc_TypeError, format, parts...);
  throw PythonError();
}

template <class T>
bool convert_list(PyObject* object, std::vector<T>& out) {
  if (!PyList_Check(object) && !PyTuple_Check(object) && !PyRange_Check(object)) return false;
  // A tuple cannot change while its items are converted.
  const Owned items = own(PySequence_Tuple(object));
  out.resize(PyTuple_GET_SIZE(items.get()));
  for (size_t i = 0; i < out.size(); ++i) {
    if (!convert(PyTuple_GET_ITEM(items.get(), i), out[i])) return false;
  }
  return true;
}

// NumPy's arrays and scalars.
bool is_from_numpy(PyObject* object) { return PyObject_HasAttrString(object, "__array__") != 0; }

}  // namespace

Owned own(PyObject* object) {
  if (!object) throw PythonError();
  return Owned(object);
}

bool convert(PyObject* object, Tensor& out) {
  const Tensor* tensor = unwrap(object);
  if (tensor) out = *tensor;
  return tensor != nullptr;
}

bool convert(PyObject* object, bool& out) {
  if (!PyNumber_Check(object)) return false;
  const int truth = PyObject_IsTrue(object);
  if (truth < 0) throw PythonError();
  out = truth != 0;
  return true;
}

bool convert(PyObject* object, int64_t& out) {
  if (!PyIndex_Check(object)) return false;
  out = PyLong_AsLongLong(object);
  if (out == -1 && PyErr_Occurred()) throw PythonError();
  return true;
}

bool convert(PyObject* object, double& out) {
  if (!PyNumber_Check(object)) return false;
  out = PyFloat_AsDouble(object);
  if (out == -1 && PyErr_Occurred()) throw PythonError();
  return true;
}

bool convert(PyObject* object, std::string_view& out) {
  if (!PyUnicode_Check(object)) return false;
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object, &size);
  if (!text) throw PythonError();
  out = {text, static_cast<size_t>(size)};
  return true;
}

bool convert(PyObject* object, DType& out) {
  const Owned text = own(PyObject_CallOneArg(package.dtype_name, object));
  std::string_view name;
  convert(text.get(), name);
  out = dtype_named(name);
  return true;
}

bool convert(PyObject* object, TensorOrNumber& out) {
  if (PyFloat_Check(object)) {
    out = PyFloat_AS_DOUBLE(object);
  } else if (PyBool_Check(object)) {
    out = object == Py_True;
  } else if (int64_t integer = 0; PyLong_Check(object) && convert(object, integer)) {
    out = integer;
  } else if (const Tensor* tensor = unwrap(object)) {
    out = *tensor;
  } else if (is_from_numpy(object)) {
    const bool is_array = PySequence_Check(object) != 0;
    const Owned plain = own(is_array ? PyObject_CallOneArg(package.to_tensor, object)
                                     : PyObject_CallMethod(object, "item", nullptr));
    return Py_TYPE(plain.get()) != Py_TYPE(object) && convert(plain.get(), out);
  } else {
    return false;
  }
  return true;
}

bool convert(PyObject* object, IntList& out) {
  if (std::vector<TensorOrNumber> items; convert_list(object, items)) {
    out = items;
    return true;
  }
  TensorOrNumber one;
  if (!convert(object, one) || !is_integer(one.dtype())) return false;
  out = one.is_number() ? IntList(one.integer()) : IntList(one.tensor());
  return true;
}

bool convert(PyObject* object, Padding& out) {
  if (std::string_view name; convert(object, name)) {
    out = name.data();
    return !name.empty();
  }
  IntList sizes;
  if (!convert(object, sizes)) return false;
  out = sizes.values();
  return true;
}

bool convert(PyObject* object, std::vector<double>& out) {
  if (convert_list(object, out)) return true;
  out.resize(1);
  return convert(object, out[0]);
}

bool convert(PyObject* object, std::vector<Tensor>& out) { return convert_list(object, out); }

PyObject* wrap(const std::vector<Tensor>& tensors) {
  Owned list = own(PyList_New(std::ssize(tensors)));
  for (size_t i = 0; i < tensors.size(); ++i)
    PyList_SET_ITEM(list.get(), i, own(wrap(tensors[i])).release());
  return list.release();
}

PyObject* wrap(const std::pair<Tensor, Tensor>& tensors) {
  return PyTuple_Pack(2, own(wrap(tensors.first)).get(), own(wrap(tensors.second)).get());
}

Arguments::Arguments(const Signature& signature, PyObject* const* values, Py_ssize_t count,
                     PyObject* keywords)
    : signature_(signature), values_(values), count_(count) {
  for (size_t i = 0; i < count_; ++i) {
    if (!signature.names[i]) {
      if (signature.is_variadic) break;
      raise_type_error("%s() takes at most %zu arguments, not %zu", signature.function, i, count_);
    }
    slots_[i] = values[i];
  }
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i)
    add_keyword(PyTuple_GET_ITEM(keywords, i), values[count + i]);
}

void Arguments::add_keyword(PyObject* keyword, PyObject* value) {
  std::string_view name;
  convert(keyword, name);
  for (size_t i = 0; signature_.names[i]; ++i) {
    if (name != signature_.names[i]) continue;
    if (slots_[i])
      raise_type_error("%s() got the argument '%U' twice", signature_.function, keyword);
    slots_[i] = value;
    return;
  }
  // Paddle takes it everywhere, and ignores it outside static graphs.
  if (name != "name") raise_type_error("%s() has no argument '%U'", signature_.function, keyword);
}

void Arguments::read_rest(size_t index, std::vector<Tensor>& out) {
  if (count_ == index + 1 && convert(values_[index], out)) return;
  out.clear();
  for (size_t i = index; i < count_; ++i) {
    if (convert(values_[i], out.emplace_back())) continue;
    raise_type_error("%s() takes tensors, not %s", signature_.function,
                     Py_TYPE(values_[i])->tp_name);
  }
}

void Arguments::refuse(size_t index) const {
  const char *function = signature_.function, *name = signature_.names[index];
  if (!slots_[index]) raise_type_error("%s() needs the argument '%s'", function, name);
  raise_type_error("%s(): the argument '%s' cannot be this %s", function, name,
                   Py_TYPE(slots_[index])->tp_name);
}

int64_t Arguments::element_count() const {
  int64_t count = 0;
  for (size_t i = 0; i < count_; ++i) {
    if (const Tensor* tensor = unwrap(values_[i])) count += tensor->size();
  }
  return count;
}

PyObject* invoke(const Signature& signature, PyObject* const* values, Py_ssize_t count,
                 PyObject* keywords, PyObject* (*body)(Arguments&)) {
  try {
    Arguments arguments(signature, values, count, keywords);
    return body(arguments);
  } catch (...) {
    set_python_error();
    return nullptr;
  }
}

}  // namespace oarlock::python
