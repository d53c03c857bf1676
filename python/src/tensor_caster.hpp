// Lets any extension module take and give oarlock.Tensor. None stands for no tensor.
#pragma once

#include <pybind11/pybind11.h>

#include "oarlock/tensor.hpp"

namespace oarlock::python {

// What the module _eager, which owns the type, offers to the others.
struct TensorApi {
  const Tensor* (*unwrap)(PyObject* object);  // Null if it is not a tensor.
  PyObject* (*wrap)(Tensor tensor);
};

inline const TensorApi& tensor_api() {
  // Not a guarded static: the import may release the GIL.
  static const TensorApi* api = nullptr;
  if (!api) {
    pybind11::module_::import("oarlock._tensor");
    api = pybind11::capsule(pybind11::module_::import("oarlock._eager").attr("API"))
              .get_pointer<TensorApi>();
  }
  return *api;
}

}  // namespace oarlock::python

template <>
struct pybind11::detail::type_caster<oarlock::Tensor> {
  PYBIND11_TYPE_CASTER(oarlock::Tensor, const_name("oarlock.Tensor"));

  bool load(handle source, bool /*convert*/) {
    const oarlock::Tensor* tensor = oarlock::python::tensor_api().unwrap(source.ptr());
    if (tensor) value = *tensor;
    return tensor || source.is_none();
  }

  static handle cast(oarlock::Tensor tensor, return_value_policy /*policy*/, handle /*parent*/) {
    return oarlock::python::tensor_api().wrap(std::move(tensor));
  }
};
