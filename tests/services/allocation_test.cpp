// Fails each allocation of a job in turn.
#include <doctest/doctest.h>
#include <oneapi/tbb/task_arena.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

#include "failing_allocations.hpp"
#include "oarlock/oarlock.hpp"

using namespace oarlock;

namespace {

namespace fs = std::filesystem;

// Otherwise a large job has this many of its allocations failed, evenly spread.
const bool kEveryAllocation = std::getenv("FAIL_EVERY_ALLOCATION") != nullptr;
constexpr int64_t kQuickTrials = 150;

enum class Outcome { kUntouched, kRecovered, kRefused };

Outcome attempt(const std::function<void()>& job, int64_t working_allocations, bool lasting) {
  fail_allocation_after(working_allocations, lasting);
  try {
    job();
    return stop_failing_allocations() ? Outcome::kRecovered : Outcome::kUntouched;
  } catch (const Error& error) {
    REQUIRE_MESSAGE(stop_failing_allocations(), std::string(error.what()));
    // The C library may be the one to run out, as it looks for a file.
    const std::string message = error.what();
    const bool is_libcs = error.code() == ErrorCode::kIo && message.ends_with("allocate memory");
    CHECK_MESSAGE((error.code() == ErrorCode::kOutOfMemory || is_libcs), message);
  } catch (const std::bad_alloc&) {
    REQUIRE(stop_failing_allocations());
  }
  return Outcome::kRefused;
}

// `check` follows each attempt, and hears whether the job ended. The two free all that they make.
void fail_each_allocation(
    const std::function<void()>& job, const std::function<void(bool)>& check = [](bool) {}) {
  job();  // What is made on first use stays for good.
  check(true);
  int64_t stride = 1;
  while (!kEveryAllocation && attempt(job, stride * kQuickTrials, false) != Outcome::kUntouched)
    stride = stride * 2 + 1;
  check(false);
  for (const bool lasting : {false, true}) {
    int64_t refusals = 0;
    Outcome outcome = Outcome::kRefused;
    for (int64_t count = 0; outcome != Outcome::kUntouched; count += stride) {
      CAPTURE(count);
      CAPTURE(lasting);
      const int64_t before = live_blocks();
      outcome = attempt(job, count, lasting);
      check(outcome != Outcome::kRefused);
      const int64_t leaked = live_blocks() - before;
      CHECK(leaked <= 0);
      refusals += outcome == Outcome::kRefused ? 1 : 0;
    }
    CHECK(refusals > 0);
  }
}

class Folder {
 public:
  Folder() { fs::create_directory(path); }
  ~Folder() { fs::remove_all(path); }

  std::map<fs::path, std::string> contents() const {
    std::map<fs::path, std::string> files;
    for (const fs::path& file : fs::directory_iterator(path))
      files[file] = (std::ostringstream() << std::ifstream(file).rdbuf()).str();
    return files;
  }

  const fs::path path = fs::temp_directory_path() / ("oarlock-test-" + std::to_string(getpid()));
};

bool same(const NamedTensors& got, const NamedTensors& want) {
  const auto bytes = [](const auto& named) {
    return std::string_view(named.second.template data<char>(), named.second.bytes());
  };
  return std::ranges::equal(got, want, {}, bytes, bytes);
}

// A loop and a branch, on shapes that change as it runs.
constexpr std::string_view kLoop = R"(
  %x = builtin.input {name = "x"} : f32[?,?,?,?]
  %go = builtin.constant [true] : bool[]
  %zero = builtin.constant [0] : i64[]
  %one = builtin.constant [1] : i64[]
  %two = builtin.constant [2] : i64[]
  %y, %n = tensor.while(%go, %x, %zero) region(%v: f32[?,?,?,?], %i: i64[]) {
    %longer = tensor.concat(%v, %v) {axis = 0}
    %next = tensor.add(%i, %one)
    %more = tensor.less(%next, %two)
    %w = tensor.if(%more) region {
      %twice = tensor.add(%longer, %longer)
      builtin.yield(%twice)
    } region {
      builtin.yield(%longer)
    }
    builtin.yield(%more, %w, %next)
  }
  builtin.output(%y) {name = "y"})";

constexpr std::string_view kSmallPaddleModel = R"(
  parameter "w" : !paddle.dense_tensor<f32[2], 0> = x"0000803f00000040"
  %x = builtin.input {name = "x"} : !paddle.dense_tensor<f32[?,2], 0>
  %w = builtin.get_parameter {name = "w"}
  %sum = paddle.add(%x, %w)
  %y = paddle.softmax(%sum) {axis = -1}
  builtin.output(%y) {name = "y"})";

Program parse(std::string_view text) { return load_program(std::as_bytes(std::span(text))); }

std::vector<Program> models() { return {load_program(DIGITS "/model"), parse(kLoop)}; }

std::vector<Tensor> image(int64_t width = 24) {
  const Tensor pixels = Tensor::empty(DType::kF32, {1, 1, 32, width});
  for (int64_t i = 0; i < pixels.size(); ++i) pixels.data<float>()[i] = static_cast<float>(i % 7);
  return {pixels};
}

// TBB first looks for optional libraries, and glibc's dlopen crashes if it can allocate nothing.
void load_tbbs_libraries() { tbb::task_arena().initialize(); }

constexpr const char* kFiles[] = {"model.json", "model.pdmodel", "model.onnx", "model.oar",
                                  "model.oir"};

}  // namespace

TEST_CASE("reading a model") {
  for (const std::string name : kFiles) {
    CAPTURE(name);
    const Folder folder;
    const fs::path file = folder.path / name;
    models()[0].save(file);
    const std::string want = load_program(file).text();
    fail_each_allocation([&] { load_program(file); });
    CHECK(load_program(file).text() == want);
  }
}

TEST_CASE("making a session") {
  const std::vector<Tensor> inputs = image();
  for (const Program& program : models()) {
    const SessionOptions options{.threads = 1};
    const NamedTensors want = Session(program, options).run(inputs);
    bool is_right = true;
    fail_each_allocation([&] { is_right &= same(Session(program, options).run(inputs), want); });
    CHECK(is_right);
  }
}

TEST_CASE("running a session, which then goes on") {
  const std::vector<Tensor> inputs = image();
  for (const Program& program : models()) {
    const Session session(program, {.threads = 1, .memory_limit = 1 << 24});
    const NamedTensors want = session.run(inputs);
    bool is_right = true;
    fail_each_allocation([&] { is_right &= same(session.run(inputs), want); },
                         [&](bool) {
                           CHECK(same(session.run(inputs), want));
                           session.release_memory();
                           CHECK(session.memory_held() == 0);
                         });
    CHECK(is_right);
  }
}

TEST_CASE("running on two threads, of which the caller fails") {
  load_tbbs_libraries();
  const std::vector<Tensor> inputs = image(512);
  const Session session(models()[0], {.threads = 2});
  const NamedTensors want = session.run(inputs);
  bool is_right = true;
  // Threads start and end when they will, so their blocks cannot be counted.
  for (const bool lasting : {false, true}) {
    const auto job = [&] { is_right &= same(session.run(inputs), want); };
    int64_t count = 0;
    for (session.release_memory(); attempt(job, count, lasting) != Outcome::kUntouched; ++count)
      session.release_memory();
    CHECK(count > 0);
  }
  CHECK(is_right);
}

// TBB starts once in a process, so test_every_allocation.py runs this once for each allocation.
TEST_CASE("starting TBB" * doctest::skip()) {
  const char* count = std::getenv("ALLOCATIONS_UNTIL_FAILURE");
  REQUIRE(count);
  const std::vector<Tensor> inputs = image(512);
  const Session session(models()[0], {.threads = 2});
  const NamedTensors want = session.run(inputs);  // Its worker is a plain thread.
  bool is_right = true;
  const auto job = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));  // The last worker leaves.
    is_right &= same(session.run(inputs), want);
  };
  const bool lasting = std::getenv("FAILURE_LASTS") != nullptr;
  if (lasting) load_tbbs_libraries();
  if (attempt(job, std::stoi(count), lasting) == Outcome::kUntouched) MESSAGE("none failed");
  job();
  CHECK(is_right);
}

TEST_CASE("calling an operator, and finding its gradient") {
  set_num_threads(1);
  const Tensor x = image()[0];
  x.set_stop_gradient(false);
  const Tensor seed = ones({24, 32, 1, 1});
  bool is_right = true;
  const auto job = [&] {
    const Tensor y = call_operator("tensor.transpose", {x}, {{"perm", Shape{3, 2, 1, 0}}})[0];
    is_right &= *grad({y}, {x}, {{seed}})[0].data<float>() == 1;
  };
  // A failed call drops its cached plan, which the next one makes again.
  fail_each_allocation(job, [&](bool) { job(); });
  CHECK(is_right);
}

TEST_CASE("saving a model over another") {
  // Each attempt waits for the disk, which is too slow for all of a real model's allocations.
  const Program old_model = kEveryAllocation ? parse(kSmallPaddleModel) : models()[0];
  Program new_model = old_model.clone();
  const std::string weight = new_model.parameters()[0].name;
  const Tensor value = new_model.parameter(weight);
  value.data<float>()[0] += 1;
  new_model.set_parameter(weight, value);
  for (const std::string name : kFiles) {
    CAPTURE(name);
    const Folder folder;
    const fs::path file = folder.path / name;
    new_model.save(file);
    const auto new_files = folder.contents();
    old_model.save(file);
    const auto old_files = folder.contents();
    REQUIRE(new_files != old_files);
    fail_each_allocation([&] { new_model.save(file); },
                         [&](bool has_ended) {
                           const auto files = folder.contents();
                           CHECK((files == new_files || (!has_ended && files == old_files)));
                           if (files != old_files) old_model.save(file);
                         });
  }
}
