// A tensor's elements. Its history is in eager/history.cpp.

#include "api/bridge.hpp"
#include "api/eager/devices.hpp"
#include "ir/variable.hpp"

namespace oarlock {
namespace {

struct Strided {
  char* data;
  const int64_t* strides;
};

template <size_t kWidth>
void copy_strided(Strided to, Strided from, Ints shape) {
  if (shape.empty()) return void(std::memcpy(to.data, from.data, kWidth));
  if (shape.size() == 1 && *to.strides == 1 && *from.strides == 1)
    return void(std::memcpy(to.data, from.data, shape[0] * kWidth));
  const int64_t to_step = *to.strides * int64_t{kWidth};
  const int64_t from_step = *from.strides * int64_t{kWidth};
  for (int64_t i = 0; i < shape[0]; ++i) {
    char *target = to.data + i * to_step, *source = from.data + i * from_step;
    if (shape.size() == 1) {
      std::memcpy(target, source, kWidth);
    } else {
      copy_strided<kWidth>({target, to.strides + 1}, {source, from.strides + 1}, shape.subspan(1));
    }
  }
}

// Between host tensors of one dtype and shape that do not overlap.
void copy_strided(const Tensor& to, const Tensor& from) {
  constexpr void (*kByWidth[])(Strided, Strided, Ints) = {
      copy_strided<1>, copy_strided<2>, copy_strided<4>, copy_strided<8>, copy_strided<16>};
  if (to.size() == 0) return;
  kByWidth[std::countr_zero(size_of(to.dtype()))]({to.data<char>(), to.strides().data()},
                                                  {from.data<char>(), from.strides().data()},
                                                  to.shape());
}

template <class T>
T only_element(const Tensor& tensor) {
  api::elements_of(tensor);
  api::expect(tensor.size() == 1, "expected a tensor with one element, got ", tensor);
  const Tensor on_host = tensor.device().is_host() ? tensor.contiguous() : api::copy_to({}, tensor);
  const oar_tensor view = api::describe(on_host);
  return api::translate_errors([&] { return sdk::Tensor(&view).element<T>(0); });
}

const api::Layout& layout_of(const Tensor& tensor) {
  static const api::Layout kOfNoTensor{DType::kNone, {}, {}, 0, true};
  return tensor ? *tensor.state()->elements.layout : kOfNoTensor;
}

Tensor created(api::Elements elements) {
  Tensor tensor = api::make_tensor(std::move(elements));
  tensor.state()->is_created = true;
  return tensor;
}

}  // namespace

std::shared_ptr<const api::Layout> api::make_layout(DType dtype, Ints shape, Ints strides) {
  return translate_errors([&] {
    ir::check_dtype(to_abi(dtype));
    const auto size = static_cast<int64_t>(ir::byte_size(dtype, shape) / size_of(dtype));
    ir::require(strides.empty() || strides.size() == shape.size(), "the strides ", strides,
                " do not fit the shape ", shape);
    const ir::Dims dense = sdk::dense_strides(shape);
    if (strides.empty()) strides = dense;
    const oar_tensor view{.rank = static_cast<int32_t>(shape.size()),
                          .shape = shape.data(),
                          .strides = strides.data()};
    return std::make_shared<const Layout>(dtype, Shape(shape.begin(), shape.end()),
                                          Shape(strides.begin(), strides.end()), size,
                                          sdk::Tensor(&view).is_dense());
  });
}

Tensor::State& api::state_of(const Tensor& tensor) {
  expect(static_cast<bool>(tensor), "expected a tensor, got none");
  return *tensor.state();
}

const api::Elements& api::elements_of(const Tensor& tensor) {
  const Tensor::State& state = state_of(tensor);
  expect(!state.traced,
         "a traced tensor has no elements: a traced function cannot branch on them or keep them");
  return state.elements;
}

Tensor api::copy_of_elements(const Tensor& tensor) { return copy_to(tensor.device(), tensor); }

Tensor Tensor::empty(DType dtype, const Shape& shape) {
  auto layout = api::make_layout(dtype, shape);
  api::Storage::Pointer storage = api::Storage::allocate(layout->size * size_of(dtype));
  char* data = storage->bytes();
  return created({std::move(layout), std::move(storage), data});
}

Tensor Tensor::borrow(const void* data, DType dtype, const Shape& shape, const Shape& strides,
                      std::shared_ptr<const void> owner, Device device) {
  auto layout = api::make_layout(dtype, shape, strides);
  api::expect(layout->size == 0 || data, "a tensor with elements has no memory");
  return created({std::move(layout), api::Storage::borrow(std::move(owner), device),
                  static_cast<char*>(const_cast<void*>(data))});
}

DType Tensor::dtype() const { return layout_of(*this).dtype; }
const Shape& Tensor::shape() const { return layout_of(*this).shape; }
const Shape& Tensor::strides() const { return layout_of(*this).strides; }
int64_t Tensor::size() const { return layout_of(*this).size; }
bool Tensor::is_traced() const { return state_ && state_->traced; }
void* Tensor::address() const { return state_ ? api::elements_of(*this).data : nullptr; }
double Tensor::float_item() const { return only_element<double>(*this); }
int64_t Tensor::integer_item() const { return only_element<int64_t>(*this); }
const std::string& Tensor::name() const { return api::state_of(*this).name; }
void Tensor::set_name(std::string name) const { api::state_of(*this).name = std::move(name); }

uint32_t Tensor::inplace_version() const {
  return is_traced() ? 0 : api::elements_of(*this).storage->version.load();
}

Device Tensor::device() const {
  return state_ && state_->elements.storage ? state_->elements.storage->device : Device();
}

Tensor Tensor::contiguous() const {
  const api::Elements& elements = api::elements_of(*this);
  if (api::is_contiguous(elements)) return *this;
  Tensor copy;
  if (device().is_host()) {
    copy = empty(dtype(), shape());
    copy.state_->elements.storage->device = device();
    copy_strided(copy, *this);
  } else if (size() == 0) {
    copy = api::make_tensor(elements);
  } else {
    copy = api::gather_on_device(*this);
  }
  copy.state_->edge = state_->edge;
  copy.state_->stop_gradient = state_->stop_gradient;
  return copy;
}

void Tensor::set_value(const Tensor& value) const {
  const api::Elements& elements = api::elements_of(*this);
  api::elements_of(value);
  api::expect(value.dtype() == dtype() && value.shape() == shape(), "cannot write ", value,
              " over ", *this);
  api::expect(!elements.storage->is_read_only, "the tensor's memory is read-only");
  if (!device().is_host()) {
    api::expect(size() == 0 || api::is_contiguous(elements),
                "a tensor on a device can be changed in place only if it is dense");
    const bool is_direct =
        value.device().is_host() || (api::is_same_device(value.device(), device()) &&
                                     api::elements_of(value).storage != elements.storage);
    api::transfer(contiguous(), is_direct ? value.contiguous() : api::copy_to({}, value));
  } else if (api::is_contiguous(elements) && value.device().is_host()) {
    std::memmove(elements.data, value.contiguous().data(), bytes());
  } else {
    copy_strided(*this, api::copy_to({}, value));  // A copy, because the two may overlap.
  }
  ++elements.storage->version;
}

oar_tensor api::describe(const Tensor& tensor) {
  return {tensor.data(),
          {tensor.device().type, tensor.device().index},
          static_cast<int32_t>(tensor.shape().size()),
          to_abi(tensor.dtype()),
          tensor.shape().data(),
          tensor.strides().data()};
}

Tensor api::to_tensor(ir::Variable variable, const char* backend) {
  const sdk::Tensor view = variable.tensor();
  const auto [type, index] = view.abi()->device;
  oar_variable* exclusive = ir::is_exclusive(*variable.abi()) ? variable.abi() : nullptr;
  Storage::Pointer storage =
      Storage::borrow(std::make_shared<ir::Variable>(std::move(variable)),
                      {type, index, type == OAR_DEVICE_HOST ? nullptr : backend});
  storage->variable = exclusive;
  return make_tensor({make_layout(view.dtype(), view.dims()), storage, view.data<char>()});
}

ir::Variable api::to_variable(const Tensor& tensor) {
  auto* owner = new Tensor(tensor.contiguous());
  return ir::wrap_tensor(describe(*owner), owner,
                         [](void* kept) { delete static_cast<Tensor*>(kept); });
}

}  // namespace oarlock
