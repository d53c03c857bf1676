#include "casters.hpp"

#include <pybind11/numpy.h>

#include <bit>
#include <memory>

#include "gil.hpp"
#include "oarlock/sdk/text.hpp"

namespace oarlock::python {
namespace {

// NumPy's letter for each of DLPack's codes. It has no bfloat16, whose bits Paddle hands out as
// uint16.
constexpr std::string_view kKinds = "iuf?ucb";

DType from_numpy(const py::dtype& dtype) {
  // From the ml_dtypes package.
  if (dtype.kind() == 'V' && std::string(py::str(dtype)) == "bfloat16") return DType::kBF16;
  const size_t code = kKinds.find(dtype.kind());
  if (code == kKinds.npos || dtype.itemsize() > 16) return DType::kNone;
  const DType result = from_abi(
      oar_dtype{static_cast<uint8_t>(code), static_cast<uint8_t>(dtype.itemsize() * 8), 1});
  return dtype_named(name_of(result));
}

py::array as_array(const py::handle& value, const std::string& what) {
  if (py::isinstance<py::array>(value)) return py::reinterpret_borrow<py::array>(value);
  try {
    const char* convert = py::hasattr(value, "__dlpack__") ? "from_dlpack" : "asarray";
    return py::module_::import("numpy").attr(convert)(value);
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw Error(
        ErrorCode::kInvalid,
        cat(what, " is not an array in host memory: ", text_from_python(py::str(error.value()))));
  }
}

// Tensors count strides in elements, and have the machine's byte order.
bool can_borrow(const py::array& array) {
  constexpr char kSwapped = std::endian::native == std::endian::little ? '>' : '<';
  for (py::ssize_t axis = 0; axis < array.ndim(); ++axis) {
    if (array.strides(axis) % array.itemsize() != 0) return false;
  }
  return array.dtype().byteorder() != kSwapped;
}

}  // namespace

py::str to_python(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(decoded);
}

std::string text_from_python(const py::str& text) {
  PyObject* encoded = PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape");
  if (encoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::bytes>(encoded);
}

Tensor borrow_tensor(const py::handle& value, const std::string& what) {
  py::array array = as_array(value, what);
  const DType dtype = from_numpy(array.dtype());
  if (dtype == DType::kNone) {
    throw Error(ErrorCode::kInvalid, cat(what, " has dtype ", std::string(py::str(array.dtype())),
                                         ", which no tensor can hold"));
  }
  if (!can_borrow(array))
    array = array.attr("astype")(array.dtype().attr("newbyteorder")("="), "C");
  const Shape shape(array.shape(), array.shape() + array.ndim());
  Shape strides(array.strides(), array.strides() + array.ndim());
  for (int64_t& stride : strides) stride /= array.itemsize();
  const void* data = array.data();
  std::shared_ptr<PyObject> owner(array.release().ptr(), [](PyObject* object) {
    const HeldGil gil;
    Py_DECREF(object);
  });
  return Tensor::borrow(data, dtype, shape, strides, std::move(owner));
}

py::object to_array(const Tensor& tensor) {
  auto* dense = new Tensor(tensor.contiguous());
  const py::capsule owner(dense, [](void* held) { delete static_cast<Tensor*>(held); });
  return py::array(to_numpy(dense->dtype()), dense->shape(), dense->data(), owner);
}

py::object to_numpy(DType dtype) {
  if (dtype == DType::kNone || dtype == DType::kHandle) return py::dtype("O");
  return py::dtype(cat(kKinds[to_abi(dtype).code], size_of(dtype)));
}

}  // namespace oarlock::python
