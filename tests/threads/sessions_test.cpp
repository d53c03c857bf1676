// Sessions, programs and plugins, used from many threads. The assertions stay on the main thread,
// since doctest's own locks would order the others.
#include <doctest/doctest.h>

#include "together.hpp"

using namespace oarlock;
using namespace std::chrono_literals;

namespace {

constexpr int kThreads = 4;
constexpr int kWidths = 20;  // More than a session keeps plans or compilations for.

// Doubles its input for as long as `go` is true, and once in any case.
constexpr std::string_view kLoop = R"(
  %x = builtin.input {name = "x"} : f32[?]
  %go = builtin.input {name = "go"} : bool[]
  %first = builtin.constant [true] : bool[]
  %y = tensor.while(%first, %x) region(%v: f32[?]) {
    %twice = tensor.add(%v, %v)
    builtin.yield(%go, %twice)
  }
  builtin.output(%y) {name = "y"})";

std::string read_digits(const Session& session, int width) {
  return bits(session.run({pattern({1 + width % 2, 1, 32, 8 + 4 * width})})[0].second);
}

// Whether each thread, taking the widths in an order of its own, gets what a lone run does.
bool serves_mixed_shapes(const SessionOptions& options) {
  const Session alone(DIGITS_MODEL, {.device = options.device, .threads = 1});
  std::string wanted[kWidths];
  for (int width = 0; width < kWidths; ++width) wanted[width] = read_digits(alone, width);
  const Session session(DIGITS_MODEL, options);
  return kThreads == together(kThreads, [&](int thread) {
           bool is_right = true;
           for (int turn = 0; turn < kWidths; ++turn) {
             const int width = (turn * 7 + thread / 2) % kWidths;
             is_right &= read_digits(session, width) == wanted[width];
             is_right &= !session.placement().empty();
             is_right &= session.memory_held() <= options.memory_limit.value_or(SIZE_MAX);
             if (turn % 8 == thread) session.release_memory();
           }
           return is_right;
         });
}

}  // namespace

// In a process of its own, this also races for the first load of the bundled plugins.
TEST_CASE("sessions are made while plugins load") {
  std::string outputs[3];
  const auto job = [&](int thread) {
    if (thread < 3) {
      outputs[thread] = read_digits(Session(DIGITS_MODEL, {.threads = 1 + thread}), 3);
      return !operators().empty();
    }
    if (thread == 3) plugins();
    // So that the registries change while the others compile.
    std::this_thread::sleep_for((thread - 3) * 5ms);
    load_plugins(PLUGINS);
    return std::ranges::count(plugins(), "racy", &PluginInfo::name) == 1;
  };
  CHECK(together(6, job) == 6);
  CHECK(std::ranges::count(outputs, outputs[0]) == 3);
}

TEST_CASE("one program is compiled, changed and read at once") {
  Program program = load_program(DIGITS_MODEL);
  const std::string wanted = read_digits(Session(program), 3), text = program.text();
  const std::string weight = program.parameters()[0].name;
  const auto job = [&](int thread) {
    if (thread < 2) return read_digits(Session(program, {.threads = 2}), 3) == wanted;
    if (thread == 2) return !differentiate(program, {weight}).outputs().empty();
    for (int turn = 0; turn < 20; ++turn) program.set_parameter(weight, program.parameter(weight));
    return program.clone().text() == text;
  };
  CHECK(together(5, job) == 5);
}

TEST_CASE("concurrent runs of new shapes give a lone run's bits") {
  // Workers come from TBB, or are plain threads where there are more than CPUs.
  for (const int threads : {1, 2, static_cast<int>(std::thread::hardware_concurrency()) + 1}) {
    CAPTURE(threads);
    CHECK(serves_mixed_shapes({.threads = threads}));
  }
}

TEST_CASE("so do runs that wait for memory, and runs that compile") {
  load_plugins(PLUGINS);
  CHECK(serves_mixed_shapes({.device = "fixed", .threads = 2}));
  for (const std::string device : {"cpu", "fixed"}) {
    CAPTURE(device);
    const Session largest(DIGITS_MODEL, {.device = device, .threads = 2});
    read_digits(largest, kWidths - 1);
    const size_t limit = largest.memory_held() * 3 / 2;
    CHECK(serves_mixed_shapes({.device = device, .threads = 2, .memory_limit = limit}));
  }
}

TEST_CASE("endless runs are cancelled while others go on") {
  const Session session(load_program(std::as_bytes(std::span(kLoop))), {.threads = 3});
  const Tensor x = pattern({100'000});
  const auto run = [&](const bool& go, const RunOptions& options) {
    return bits(session.run({x, Tensor::borrow(&go, DType::kBool, {})}, options)[0].second);
  };
  const std::string wanted = run(false, {});
  std::atomic<bool> stop = false;
  const auto job = [&](int thread) {
    if (thread == 0) {
      const bool is_right = run(false, {}) == wanted;
      std::this_thread::sleep_for(30ms);
      stop.store(true, std::memory_order_relaxed);
      return is_right;
    }
    const auto is_stopped = [&] { return stop.load(std::memory_order_relaxed); };
    try {
      run(true, thread == 1 ? RunOptions{.timeout = 20ms} : RunOptions{.cancelled = is_stopped});
    } catch (const Error& error) {
      return error.code() == ErrorCode::kCancelled && run(false, {}) == wanted;
    }
    return false;
  };
  CHECK(together(kThreads, job) == kThreads);
}
