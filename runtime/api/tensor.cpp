#include "api/bridge.hpp"
#include "ir/variable.hpp"

namespace oarlock {
namespace {

template <size_t kWidth>
char* gather(const char* from, Ints shape, Ints strides, char* to) {
  const int64_t step = strides[0] * static_cast<int64_t>(kWidth);
  if (shape.size() > 1) {
    for (int64_t i = 0; i < shape[0]; ++i)
      to = gather<kWidth>(from + i * step, shape.subspan(1), strides.subspan(1), to);
  } else {
    for (int64_t i = 0; i < shape[0]; ++i, to += kWidth) std::memcpy(to, from + i * step, kWidth);
  }
  return to;
}

oar_tensor describe(const Tensor& tensor) {
  return {tensor.data(),
          {tensor.device().type, tensor.device().index},
          static_cast<int32_t>(tensor.shape().size()),
          to_abi(tensor.dtype()),
          tensor.shape().data(),
          tensor.strides().data()};
}

}  // namespace

Tensor Tensor::empty(DType dtype, const Shape& shape) {
  return api::translate_errors([&] { return api::to_tensor(ir::new_tensor(dtype, shape)); });
}

Tensor Tensor::borrow(const void* data, DType dtype, const Shape& shape, const Shape& strides,
                      std::shared_ptr<const void> owner, Device device) {
  return api::translate_errors([&] {
    ir::check_dtype(to_abi(dtype));
    ir::require(ir::byte_size(dtype, shape) == 0 || data, "a tensor with elements has no memory");
    ir::require(strides.empty() || strides.size() == shape.size(), "the strides ", Ints(strides),
                " do not fit the shape ", Ints(shape));
    const ir::Dims dense = sdk::dense_strides(shape);
    Tensor tensor;
    tensor.dtype_ = dtype;
    tensor.shape_ = shape;
    tensor.strides_ = strides.empty() ? Shape(dense.begin(), dense.end()) : strides;
    tensor.device_ = device;
    tensor.data_ = const_cast<void*>(data);
    tensor.owner_ = std::move(owner);
    return tensor;
  });
}

int64_t Tensor::size() const { return dtype_ == DType::kNone ? 0 : ir::element_count(shape_); }

Tensor Tensor::contiguous() const {
  const oar_tensor view = describe(*this);
  const bool is_dense = sdk::Tensor(&view).is_dense();
  if (is_dense && data_ && reinterpret_cast<uintptr_t>(data_) % size_of(dtype_) == 0) return *this;
  if (!device_.is_host()) {
    if (size() == 0) return borrow(data_, dtype_, shape_, {}, owner_, device_);
    throw Error(ErrorCode::kUnsupported, "a tensor on a device must be contiguous");
  }
  Tensor copy = empty(dtype_, shape_);
  if (size() == 0) return copy;
  if (is_dense) {
    std::memcpy(copy.data_, data_, bytes());
    return copy;
  }
  constexpr decltype(&gather<1>) kByWidth[] = {gather<1>, gather<2>, gather<4>, gather<8>,
                                               gather<16>};
  kByWidth[std::countr_zero(size_of(dtype_))](data<char>(), shape_, strides_, copy.data<char>());
  return copy;
}

Tensor api::to_tensor(ir::Variable variable, const char* backend) {
  const sdk::Tensor view = variable.tensor();
  const auto [type, index] = view.abi()->device;
  return Tensor::borrow(view.data(), view.dtype(), {view.dims().begin(), view.dims().end()}, {},
                        std::make_shared<ir::Variable>(std::move(variable)),
                        {type, index, type == OAR_DEVICE_HOST ? nullptr : backend});
}

ir::Variable api::to_variable(const Tensor& tensor) {
  auto* owner = new Tensor(tensor.contiguous());
  return ir::wrap_tensor(describe(*owner), owner,
                         [](void* kept) { delete static_cast<Tensor*>(kept); });
}

}  // namespace oarlock
