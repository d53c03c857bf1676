// What only C++ can say. The Python tests cover the functions, which are the same.

#include <doctest/doctest.h>

#include "oarlock/oarlock.hpp"

namespace oarlock {
namespace {

using Floats = std::vector<float>;

Tensor leaf(const Floats& values) {
  Tensor tensor = to_tensor(values);
  tensor.set_stop_gradient(false);
  return tensor;
}

Floats values_of(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  return {dense.data<float>(), dense.data<float>() + dense.size()};
}

TEST_CASE("a backward graph can be walked") {
  const Tensor x = leaf({1, 2});
  const GradNode root = sum(x * x + ones({2})).grad_fn();
  CHECK(root.name() == "SumGradNode");
  const std::vector<GradNode> terms = root.next_functions()[0].next_functions();
  REQUIRE(terms.size() == 2);
  CHECK(!terms[1]);
  for (const GradNode& factor : terms[0].next_functions())
    CHECK(factor.node_ptr() == x.grad_fn().node_ptr());
  CHECK(!x.detach().grad_fn());
  CHECK_THROWS_AS(GradNode().name(), Error);
}

TEST_CASE("hooks, custom nodes and higher orders") {
  const Tensor x = leaf({1, 2});
  const Tensor cube = with_gradient("Cube", {x}, {pow(x.detach(), 3)}, [x](const auto& gradients) {
    return std::vector{gradients[0] * 3 * x * x};
  })[0];
  const Tensor slope = grad({cube}, {x}, {.create_graph = true})[0];
  const HookHandle hook = x.register_hook([](const Tensor& gradient) { return -gradient; });
  slope.backward();
  CHECK(values_of(slope) == Floats{3, 12});
  CHECK(values_of(x.grad()) == Floats{-6, -12});
  CHECK(hook.remove());
  CHECK_THROWS_AS(slope.backward(), GradientError);
}

TEST_CASE("indices read and write") {
  const Tensor x = reshape(arange(6.0), {2, 3});
  set_item(x, {Ellipsis(), 0}, -1);
  CHECK(values_of(get_item(x, {1, Slice{.step = -1}})) == Floats{5, 4, -1});
  CHECK(values_of(get_item(x, {greater_than(x, 3)})) == Floats{4, 5});
  CHECK_THROWS_AS(get_item(x, {2}), IndexError);
  CHECK_THROWS_AS(x + cast(x, DType::kI32), DTypeError);
}

TEST_CASE("no tensor is an error wherever one is needed") {
  const Tensor none;
  CHECK_THROWS_AS(relu(none), Error);
  CHECK_THROWS_AS(none + 1, Error);
  CHECK_THROWS_AS(concat({none}), Error);
  CHECK_THROWS_AS(none.backward(), Error);
  CHECK_THROWS_AS(none.item(), Error);
  CHECK_THROWS_AS(get_item(none, {}), Error);
  CHECK_THROWS_AS(to_dlpack(none), Error);
}

TEST_CASE("DLPack keeps the elements alive") {
  DLManagedTensorVersioned* managed = to_dlpack(to_tensor(Floats{1, 2}));
  CHECK(values_of(from_dlpack(managed)) == Floats{1, 2});
}

TEST_CASE("a traced function runs in a session") {
  const auto rows_times_count = [](const std::vector<Tensor>& x) {
    return std::vector{x[0] * get_item(shape(x[0]), {0})};
  };
  const Session session(to_program(rows_times_count, {{"x", DType::kF32, {-1}}}));
  CHECK(values_of(session.run({to_tensor(Floats{1, 2, 3})})[0].second) == Floats{3, 6, 9});
}

}  // namespace
}  // namespace oarlock
