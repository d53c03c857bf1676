// Random tensors, drawn on the host.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "api/eager/tracing.hpp"
#include "api/fork_delay.hpp"
#include "api/functions/support.hpp"

namespace oarlock {

using namespace api;

namespace {

using Generator = std::mt19937_64;

struct Source {
  std::mutex mutex;
  Generator generator{std::random_device()()};
};

Source& source() {
  static Source only;
  return only;
}

template <class T, class Fill>
Tensor draw(std::string_view function, const IntList& shape, const Fill& fill) {
  expect(!is_tracing(), function, ": a traced program would give the same numbers in every run");
  Tensor tensor = Tensor::empty(kDTypeOf<T>, shape.values());
  const ForkDelay delay;
  const std::lock_guard lock(source().mutex);
  fill(std::span(tensor.data<T>(), tensor.size()), source().generator);
  return tensor;
}

template <class T, class Distribution>
Tensor draw_each(std::string_view function, const IntList& shape, Distribution distribution) {
  return draw<T>(function, shape, [&](std::span<T> elements, Generator& generator) {
    for (T& element : elements) element = distribution(generator);
  });
}

template <template <class> class Distribution>
Tensor draw_floats(std::string_view function, const IntList& shape, DType dtype, double first,
                   double second) {
  expect<DTypeError>(dtype == DType::kNone || is_float(dtype), function, ": ", dtype,
                     " is not a float");
  if (dtype == DType::kF64)
    return draw_each<double>(function, shape, Distribution<double>(first, second));
  const Distribution<float> single(static_cast<float>(first), static_cast<float>(second));
  return as_created(cast_if(draw_each<float>(function, shape, single), dtype));
}

}  // namespace

void seed(int64_t seed) {
  const ForkDelay delay;
  const std::lock_guard lock(source().mutex);
  source().generator.seed(seed);
}

Tensor rand(const IntList& shape, DType dtype) { return uniform(shape, dtype, 0, 1); }

Tensor uniform(const IntList& shape, DType dtype, double min, double max) {
  expect(min <= max && std::isfinite(max - min), "uniform: [", min, ", ", max, ") is not a range");
  return draw_floats<std::uniform_real_distribution>("uniform", shape, dtype, min, max);
}

Tensor randn(const IntList& shape, DType dtype) {
  return draw_floats<std::normal_distribution>("randn", shape, dtype, 0, 1);
}

Tensor randint(int64_t low, std::optional<int64_t> high, const IntList& shape, DType dtype) {
  if (!high) high = std::exchange(low, 0);
  expect(low < *high, "randint: [", low, ", ", *high, ") is empty");
  const std::uniform_int_distribution<int64_t> distribution(low, *high - 1);
  return as_created(cast_if(draw_each<int64_t>("randint", shape, distribution), dtype));
}

Tensor randperm(int64_t n, DType dtype) {
  const auto shuffle = [](std::span<int64_t> elements, Generator& generator) {
    std::iota(elements.begin(), elements.end(), 0);
    std::ranges::shuffle(elements, generator);
  };
  return as_created(cast_if(draw<int64_t>("randperm", n, shuffle), dtype));
}

}  // namespace oarlock
