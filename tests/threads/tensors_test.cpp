// Calls on tensors from many threads.
#include <doctest/doctest.h>

#include "together.hpp"

using namespace oarlock;

namespace {

constexpr int kThreads = 4;

Tensor trainable(const Shape& shape) {
  const Tensor tensor = pattern(shape);
  tensor.set_stop_gradient(false);
  return tensor;
}

}  // namespace

TEST_CASE("threads share the compiled operators, whatever their shapes") {
  set_num_threads(2);
  const auto job = [](int thread) {
    bool is_right = true;
    for (int turn = 0; turn < 40; ++turn) {
      // Some are large enough for a team, and for their memory to be kept.
      const int64_t rows = 2 + (turn + thread) % 5 * 60;
      const Tensor x = ones({rows, 64}) + randn({rows, 64}) * 0;
      const Tensor total = sum(call_operator("tensor.add", {x, x})[0]);
      is_right &= total.item<int64_t>() == 2 * rows * 64;
    }
    return is_right;
  };
  CHECK(together(kThreads, job) == kThreads);
}

TEST_CASE("backward passes add to one weight's gradient") {
  constexpr int kTurns = 10, kRows = 3;
  const Tensor weight = trainable({8, 8});
  const auto job = [&](int /*thread*/) {
    for (int turn = 0; turn < kTurns; ++turn) {
      HookHandle hook = weight.register_hook([](const Tensor&) { return Tensor(); });
      sum(matmul(ones({kRows, 8}), weight)).backward();
      hook.remove();
    }
    return static_cast<bool>(weight.grad());
  };
  CHECK(together(kThreads, job) == kThreads);
  CHECK(bits(weight.grad()) == bits(full({8, 8}, 1.0 * kThreads * kTurns * kRows)));
}

TEST_CASE("threads walk one graph, and the last one frees it") {
  const Tensor x = trainable({4});
  std::vector<Tensor> roots(kThreads, (x * 2.0 + x) * 2.0);
  for (Tensor& root : roots) root = sum(root);
  const std::string wanted = bits(full({4}, 6.0));
  const auto job = [&](int thread) {
    const Tensor root = std::move(roots[thread]);
    return bits(grad({root}, {x}, {.retain_graph = true})[0]) == wanted;
  };
  CHECK(together(kThreads, job) == kThreads);
}

TEST_CASE("threads differentiate one model") {
  const Model model(load_program(DIGITS_MODEL));
  const auto gradient = [&](int thread) {
    const Tensor scores = model({pattern({1, 1, 32, 16 + thread % 2 * 8})})[0];
    return bits(grad({sum(scores * scores)}, {model.parameters()[0]})[0]);
  };
  std::string found[kThreads];
  together(kThreads, [&](int thread) { return !(found[thread] = gradient(thread)).empty(); });
  for (int thread = 0; thread < kThreads; ++thread) CHECK(found[thread] == gradient(thread));
}
