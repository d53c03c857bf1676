#include <doctest/doctest.h>

#include <thread>

#include "oarlock/oarlock.hpp"

using namespace oarlock;
using namespace std::chrono_literals;

namespace {

constexpr std::string_view kLoopWhileInput = R"(
  %go = builtin.input {name = "go"} : bool[]
  %last = tensor.while(%go, %go) region(%flag: bool[]) {
    %flipped = tensor.not(%flag)
    builtin.yield(%go, %flipped)
  }
  builtin.output(%last) {name = "last"})";

std::vector<Tensor> input(const bool& go) { return {Tensor::borrow(&go, DType::kBool, {})}; }

}  // namespace

TEST_CASE("an endless loop stops, and the session goes on") {
  const Session session(load_program(std::as_bytes(std::span(kLoopWhileInput))));
  SUBCASE("at its timeout") {
    CHECK_THROWS_WITH_AS(session.run(input(true), {.timeout = 20ms}),
                         doctest::Contains("timeout of 0.02 s"), Error);
  }
  SUBCASE("when another thread asks, before its timeout") {
    std::atomic<bool> stop = false;
    const std::jthread stopper([&] {
      std::this_thread::sleep_for(20ms);
      stop = true;
    });
    const RunOptions options{.cancelled = [&] { return stop.load(); }, .timeout = 1h};
    CHECK_THROWS_WITH_AS(session.run(input(true), options), doctest::Contains("was cancelled"),
                         Error);
  }
  CHECK_FALSE(*session.run(input(false), {.timeout = 1h})[0].second.data<bool>());
}
