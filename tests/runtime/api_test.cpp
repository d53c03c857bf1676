#include <doctest/doctest.h>

#include "oarlock/oarlock.hpp"

using namespace oarlock;

namespace {

Program parse(std::string_view text) { return load_program(std::as_bytes(std::span(text))); }

constexpr std::string_view kDoubleThreeTimes = R"(
  %x = builtin.input {name = "x"} : f32[?]
  %go = builtin.constant [true] : bool[]
  %zero = builtin.constant [0] : i64[]
  %one = builtin.constant [1] : i64[]
  %three = builtin.constant [3] : i64[]
  %y, %n = tensor.while(%go, %x, %zero) region(%v: f32[?], %i: i64[]) {
    %twice = tensor.add(%v, %v)
    %next = tensor.add(%i, %one)
    %more = tensor.less(%next, %three)
    builtin.yield(%more, %twice, %next)
  }
  builtin.output(%y) {name = "y"})";

constexpr float kElements[] = {1, 2, 3, 4};

}  // namespace

TEST_CASE("a C++ program runs a model on a strided input") {
  const Session session(parse(kDoubleThreeTimes));
  const NamedTensors outputs =
      session.run({{"x", Tensor::borrow(kElements + 3, DType::kF32, {2}, {-2})}});
  REQUIRE(outputs.size() == 1);
  CHECK(outputs[0].first == "y");
  REQUIRE(outputs[0].second.shape() == Shape{2});
  CHECK(outputs[0].second.data<float>()[0] == 32);
  CHECK(outputs[0].second.data<float>()[1] == 16);
}

TEST_CASE("a run can be stopped from inside a region, and the session goes on") {
  struct Mine {};
  const Session session(parse(kDoubleThreeTimes));
  const std::vector inputs{Tensor::borrow(kElements, DType::kF32, {4})};
  int polls = 0;
  CHECK_THROWS_WITH_AS(session.run(inputs, {.cancelled = [&] { return ++polls > 5; }}),
                       doctest::Contains("cancelled"), Error);
  const auto throw_in_region = [](const ProfileEvent& event) {
    if (event.depth > 0) throw Mine();
  };
  CHECK_THROWS_AS(session.run(inputs, {.profile = throw_in_region}), Mine);
  CHECK(session.run(inputs)[0].second.data<float>()[3] == 32);
}

TEST_CASE("errors have codes") {
  const auto code_of = [](const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      return error.code();
    }
    return ErrorCode{};
  };
  CHECK(code_of([] { load_program("no such model"); }) == ErrorCode::kNotFound);
  CHECK(code_of([] { parse("%x = ("); }) == ErrorCode::kInvalid);
  CHECK(code_of([] { Session(parse("%x = some.thing : f32[]")); }) == ErrorCode::kUnsupported);
  CHECK(code_of([] { Tensor::empty(DType::kF32, {1LL << 40, 1LL << 40}); }) ==
        ErrorCode::kOutOfMemory);
}
