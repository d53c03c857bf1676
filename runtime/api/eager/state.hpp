// What a tensor is made of.
#pragma once

#include <boost/container/small_vector.hpp>
#include <mutex>

#include "api/eager/storage.hpp"
#include "oarlock/autograd.hpp"
#include "oarlock/sdk/text.hpp"

namespace oarlock::api {

using Node = GradNode::State;
using TensorList = boost::container::small_vector<Tensor, 3>;
using Inputs = boost::container::small_vector<const Tensor*, 6>;
struct TracedValue;

// All results of one plan share one, so a call allocates no shape.
struct Layout {
  DType dtype;
  Shape shape;
  Shape strides;
  int64_t size;
  bool is_dense;
};

// Dense, unless there are strides. Fails on a shape that no tensor can have.
std::shared_ptr<const Layout> make_layout(DType dtype, Ints shape, Ints strides = {});

struct Elements {
  std::shared_ptr<const Layout> layout;
  Storage::Pointer storage;  // Null if the tensor is traced.
  char* data = nullptr;
};

// Whether kernels can read them as they lie.
inline bool is_contiguous(const Elements& elements) {
  const size_t width = size_of(elements.layout->dtype);
  return elements.layout->is_dense && elements.data &&
         (reinterpret_cast<uintptr_t>(elements.data) & (width - 1)) == 0;
}

// Where a gradient goes: to one result of a node.
struct Edge {
  std::shared_ptr<Node> node;
  size_t result = 0;
};

}  // namespace oarlock::api

struct oarlock::Tensor::State {
  explicit State(api::Elements given) : elements(std::move(given)) {}

  api::Elements elements;
  api::Edge edge;  // It has a node whenever `stop_gradient` is false.
  bool stop_gradient = true;
  bool is_created = false;  // Not computed. Paddle gives such a tensor a `grad_fn` in any case.
  bool retains_grad = false;
  bool grad_is_zero = false;  // Cleared, and not yet worth the memory of its zeros.
  Tensor grad;
  std::mutex grad_mutex;
  std::string name;
  std::shared_ptr<const api::TracedValue> traced;
};

namespace oarlock::api {

inline Tensor make_tensor(Elements elements) {
  return Tensor(std::make_shared<Tensor::State>(std::move(elements)));
}

// Fails for no tensor.
Tensor::State& state_of(const Tensor& tensor);
// Fails for a traced tensor too.
const Elements& elements_of(const Tensor& tensor);
// It points into the tensor.
oar_tensor describe(const Tensor& tensor);
// A dense copy on the same device, without history.
Tensor copy_of_elements(const Tensor& tensor);

inline bool needs_gradient(const Tensor& tensor) { return !tensor.state()->stop_gradient; }

template <class Failure = Error, class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  if constexpr (std::is_same_v<Failure, Error>) {
    throw Error(ErrorCode::kInvalid, cat(parts...));
  } else {
    throw Failure(cat(parts...));
  }
}

template <class Failure = Error, class... Parts>
void expect(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    refuse<Failure>(parts...);
  }
}

}  // namespace oarlock::api

namespace oarlock {

inline void append_text(std::string& out, const Tensor& tensor) {
  out += cat(tensor.dtype(), AsShape{tensor.shape()});
}

}  // namespace oarlock
