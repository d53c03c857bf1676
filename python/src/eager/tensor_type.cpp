#include "tensor_type.hpp"

#include "arguments.hpp"
#include "oarlock/functions.hpp"
#include "oarlock/indexing.hpp"
#include "oarlock/sdk/text.hpp"

namespace oarlock::python {

PackageHooks package;

namespace {

struct TensorObject {
  PyObject base;
  Tensor tensor;
};

PyTypeObject* base_type = nullptr;

Tensor& tensor_of(PyObject* self) { return reinterpret_cast<TensorObject*>(self)->tensor; }

template <class Body>
PyObject* guarded(const Body& body) {
  try {
    return body();
  } catch (...) {
    set_python_error();
    return nullptr;
  }
}

template <class Body>
PyObject* compute(int64_t element_count, const Body& body) {
  Tensor result;
  {
    const GilRelease released(element_count);
    result = body();
  }
  return wrap(std::move(result));
}

using Binary = Tensor (*)(const TensorOrNumber&, const TensorOrNumber&);

PyObject* apply(Binary function, PyObject* left, PyObject* right) {
  return guarded([&] {
    TensorOrNumber x, y;
    if (!convert(left, x) || !convert(right, y)) Py_RETURN_NOTIMPLEMENTED;
    return compute(x.tensor().size() + y.tensor().size(), [&] { return function(x, y); });
  });
}

template <Binary kFunction>
PyObject* binary(PyObject* left, PyObject* right) {
  return apply(kFunction, left, right);
}

template <Tensor (*kFunction)(const Tensor&)>
PyObject* unary(PyObject* self) {
  const Tensor& x = tensor_of(self);
  return guarded([&] { return compute(x.size(), [&] { return kFunction(x); }); });
}

Tensor matrix_product(const TensorOrNumber& x, const TensorOrNumber& y) {
  return matmul(x.tensor(), y.tensor());
}

PyObject* power(PyObject* left, PyObject* right, PyObject* modulus) {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  return apply(oarlock::pow, left, right);
}

PyObject* compare(PyObject* left, PyObject* right, int comparison) {
  // In the order of Py_LT and the rest.
  constexpr Binary kFunctions[] = {less_than, less_equal,   equal,
                                   not_equal, greater_than, greater_equal};
  return apply(kFunctions[comparison], left, right);
}

Py_hash_t hash(PyObject* self) {
  return static_cast<Py_hash_t>(reinterpret_cast<uintptr_t>(tensor_of(self).state().get()) >> 4);
}

[[noreturn]] void refuse_index(PyObject* item) {
  throw IndexError(cat("a ", Py_TYPE(item)->tp_name, " cannot be an index"));
}

TensorOrNumber to_bound(PyObject* bound) {
  TensorOrNumber value;
  // Bounds clamp, however large they are.
  if (PyLong_Check(bound)) return PyNumber_AsSsize_t(bound, nullptr);
  if (bound != Py_None && !convert(bound, value)) refuse_index(bound);
  return value;
}

Index to_index(PyObject* item) {
  if (item == Py_None) return NewAxis();
  if (item == Py_Ellipsis) return Ellipsis();
  if (PySlice_Check(item)) {
    const auto& given = *reinterpret_cast<PySliceObject*>(item);
    Slice slice{to_bound(given.start), to_bound(given.stop)};
    if (given.step != Py_None && !convert(given.step, slice.step)) refuse_index(given.step);
    return slice;
  }
  if (PyList_Check(item) || PyTuple_Check(item) || PyRange_Check(item)) {
    const Tensor list = tensor_of(own(PyObject_CallOneArg(package.to_tensor, item)).get());
    return list.size() == 0 ? cast(list, DType::kI64) : list;
  }
  const TensorOrNumber value = PyBool_Check(item) ? TensorOrNumber() : to_bound(item);
  if (value.tensor()) return value.tensor();
  if (value.dtype() != DType::kI64) refuse_index(item);
  return value.integer();
}

std::vector<Index> to_indices(PyObject* key) {
  if (!PyTuple_Check(key)) return {to_index(key)};
  std::vector<Index> indices;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(key); ++i)
    indices.push_back(to_index(PyTuple_GET_ITEM(key, i)));
  return indices;
}

PyObject* subscript(PyObject* self, PyObject* key) {
  return guarded([&] { return wrap(get_item(tensor_of(self), to_indices(key))); });
}

int assign_subscript(PyObject* self, PyObject* key, PyObject* given) {
  const PyObject* done = guarded([&] {
    if (!given) return PyErr_Format(PyExc_TypeError, "a tensor's elements cannot be deleted");
    TensorOrNumber value;
    if (!convert(given, value))
      convert(own(PyObject_CallOneArg(package.to_tensor, given)).get(), value);
    set_item(tensor_of(self), to_indices(key), value);
    return self;
  });
  return done ? 0 : -1;
}

void deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  tensor_of(self).~Tensor();
  type->tp_free(self);
  Py_DECREF(type);
}

template <class Function>
PyType_Slot slot(int number, Function* function) {
  return {number, reinterpret_cast<void*>(function)};
}

}  // namespace

PyObject* make_tensor_type() {
  PyType_Slot slots[] = {slot(Py_tp_dealloc, deallocate),
                         slot(Py_tp_hash, hash),
                         slot(Py_tp_richcompare, compare),
                         slot(Py_mp_subscript, subscript),
                         slot(Py_mp_ass_subscript, assign_subscript),
                         slot(Py_nb_add, binary<add>),
                         slot(Py_nb_subtract, binary<subtract>),
                         slot(Py_nb_multiply, binary<multiply>),
                         slot(Py_nb_true_divide, binary<divide>),
                         slot(Py_nb_floor_divide, binary<floor_divide>),
                         slot(Py_nb_remainder, binary<remainder>),
                         slot(Py_nb_power, power),
                         slot(Py_nb_matrix_multiply, binary<matrix_product>),
                         slot(Py_nb_and, binary<bitwise_and>),
                         slot(Py_nb_or, binary<bitwise_or>),
                         slot(Py_nb_xor, binary<bitwise_xor>),
                         slot(Py_nb_negative, unary<neg>),
                         slot(Py_nb_absolute, unary<abs>),
                         slot(Py_nb_invert, unary<bitwise_not>),
                         {}};
  PyType_Spec spec{"oarlock._eager.TensorBase", sizeof(TensorObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                   slots};
  PyObject* type = PyType_FromSpec(&spec);
  base_type = reinterpret_cast<PyTypeObject*>(type);
  return type;
}

const Tensor* unwrap(PyObject* object) {
  const bool is_tensor =
      Py_IS_TYPE(object, package.tensor_class) || PyObject_TypeCheck(object, base_type);
  return is_tensor ? &tensor_of(object) : nullptr;
}

PyObject* wrap(Tensor tensor) {
  if (!tensor) Py_RETURN_NONE;
  PyObject* object = PyType_GenericAlloc(package.tensor_class, 0);
  if (object) new (&tensor_of(object)) Tensor(std::move(tensor));
  return object;
}

}  // namespace oarlock::python
