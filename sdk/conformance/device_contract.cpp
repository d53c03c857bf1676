// What oar_backend_def promises of a device's description, memory and streams.

#include <algorithm>
#include <functional>
#include <future>

#include "checks.hpp"
#include "oarlock/sdk/error.hpp"

namespace oarlock::conformance {
namespace {

using sdk::check;
using sdk::require;

// Long enough that a queue is still at work when the host goes on.
constexpr size_t kLarge = size_t{4} << 20;

Bytes pattern(size_t size, size_t seed) {
  Bytes bytes(size);
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<uint8_t>((i + seed * 29) % 251 + 1);
  return bytes;
}

// Memory with a stream of its own, if the backend has streams.
class Stream : public Memory {
 public:
  explicit Stream(const Memory& memory) : Memory(memory) {
    if (device->stream_new) check(device->stream_new(state, &stream));
  }
  Stream(const Stream&) = delete;
  ~Stream() {
    if (device->stream_new) device->stream_free(state, stream);
  }
  void wait() const {
    if (device->stream_new) check(device->stream_wait(state, stream));
  }
};

void copies_are_exact(const Memory& memory) {
  for (const size_t size : {1, 3, 64, 4099, 1 << 20}) {
    constexpr size_t kOffset = 5;
    Bytes expected = pattern(size + 2 * kOffset, 1);
    const auto block = memory.allocate(expected.size());
    memory.write(block.get(), expected);
    const Bytes middle = pattern(size, 2);
    memory.write(block.get() + kOffset, middle);
    std::ranges::copy(middle, expected.begin() + kOffset);
    require(memory.read(block.get(), expected.size()) == expected, "a copy of ", size,
            " bytes to the device changed other bytes, or not all of its own");
    Bytes landing = pattern(expected.size(), 1);
    memory.copy(&landing[kOffset], block.get() + kOffset, size, OAR_COPY_TO_HOST);
    require(landing == expected, "a copy of ", size,
            " bytes to the host changed other bytes, or not all of its own");
  }
}

void empty_copies_work(const Memory& memory) {
  const auto block = memory.allocate(1);
  uint8_t byte = 0;
  memory.copy(block.get(), &byte, 0, OAR_COPY_TO_DEVICE);
  memory.copy(&byte, block.get(), 0, OAR_COPY_TO_HOST);
}

void blocks_are_distinct(const Memory& memory) {
  const auto size_of_block = [](size_t index) { return 1 + index * index * 7; };
  std::vector<std::shared_ptr<uint8_t>> blocks(40);
  for (size_t i = 0; i < blocks.size(); ++i) {
    blocks[i] = memory.allocate(size_of_block(i));
    memory.write(blocks[i].get(), pattern(size_of_block(i), i));
  }
  for (size_t i = 0; i < blocks.size(); ++i) {
    require(memory.read(blocks[i].get(), size_of_block(i)) == pattern(size_of_block(i), i),
            "a block lost its contents when another was written");
  }
}

void too_much_is_an_error(const Memory& memory) {
  void* block = nullptr;
  oar_error* error = memory.device->allocate(memory.state, size_t{1} << 60, &block);
  require(error, "allocating 2^60 bytes gave no error");
  sdk::host->base->error_free(error);
}

void blocks_are_freed(const Memory& memory) {
  const size_t leak = leak_of([&] {
    memory.allocate(1 << 16);
    Stream(memory).wait();
    if (memory.device->release_memory) memory.device->release_memory(memory.state);
  });
  require(leak == 0, "it leaks ", leak, " bytes for each block and stream");
}

void uploads_read_at_once(const Memory& memory) {
  const Stream stream(memory);
  const auto busy = stream.allocate(2 * kLarge), block = stream.allocate(kLarge);
  Bytes source = pattern(kLarge, 1);
  stream.copy(busy.get(), busy.get() + kLarge, kLarge, OAR_COPY_ON_DEVICE);
  stream.write(block.get(), source);
  std::ranges::fill(source.rbegin(), source.rend(), 0);
  require(stream.read(block.get(), kLarge) == pattern(kLarge, 1),
          "a copy to the device returned before it had read the host's memory");
}

// Gives a block to which `contents` are still on their way.
std::shared_ptr<uint8_t> queue_relay(const Stream& stream, const Bytes& contents) {
  const size_t size = contents.size();
  const auto first = stream.allocate(size), second = stream.allocate(size);
  auto last = stream.allocate(size);
  stream.write(first.get(), contents);
  stream.copy(second.get(), first.get(), size, OAR_COPY_ON_DEVICE);
  stream.copy(last.get(), second.get(), size, OAR_COPY_ON_DEVICE);
  return last;
}

void work_keeps_its_order(const Memory& memory) {
  const Stream stream(memory);
  const Bytes contents = pattern(kLarge, 2);
  const auto from = stream.allocate(kLarge), to = stream.allocate(kLarge);
  stream.write(from.get(), contents);
  stream.copy(to.get(), from.get(), kLarge, OAR_COPY_ON_DEVICE);
  stream.write(from.get(), Bytes(kLarge));
  require(stream.read(to.get(), kLarge) == contents, "copies did not happen in their order");
}

void waiting_finishes_the_work(const Memory& memory) {
  const Stream stream(memory), other(memory);
  const Bytes contents = pattern(kLarge, 3);
  const auto from = stream.allocate(kLarge), to = stream.allocate(kLarge);
  stream.write(from.get(), contents);
  stream.copy(to.get(), from.get(), kLarge, OAR_COPY_ON_DEVICE);
  stream.wait();
  require(other.read(to.get() + kLarge - 1, 1)[0] == contents.back() &&
              other.read(to.get(), kLarge) == contents,
          "stream_wait returned before the stream's work was done");
}

void deallocation_spares_queued_work(const Memory& memory) {
  const Stream stream(memory), other(memory);
  const Bytes contents = pattern(kLarge, 4);
  const auto last = queue_relay(stream, contents);
  queue_relay(other, Bytes(kLarge));
  require(stream.read(last.get(), kLarge) == contents,
          "memory was freed or reused while queued work still needed it");
}

void threads_share_the_device(const Memory& memory) {
  const auto work = [&](size_t seed) {
    const Stream stream(memory);
    for (size_t size = 1; size < 100'000; size = size * 2 + seed) {
      const Bytes contents = pattern(size, seed);
      require(stream.read(queue_relay(stream, contents).get(), size) == contents,
              "streams on several threads disturbed each other");
    }
  };
  std::vector<std::future<void>> threads;
  for (size_t seed = 0; seed < 4; ++seed) {
    threads.push_back(std::async(std::launch::async, work, seed));
  }
  for (std::future<void>& thread : threads) thread.get();
}

struct Promise {
  const char* label;
  void (*test)(const Memory&);
};

void check_promises(const Subject& subject, std::initializer_list<Promise> promises) {
  if (!subject.watch.memory().device) return;
  for (const auto& [label, test] : promises) {
    subject.reporter.send(Event::kCase, label);
    try {
      test(subject.watch.memory());
      subject.reporter.send(Event::kPassed);
    } catch (const sdk::Error& error) {
      subject.reporter.verdict(error.what());
    }
  }
}

}  // namespace

void check_target(const Subject& subject) {
  const oar_backend_def& backend = subject.watch.backend();
  oar_target target{sizeof target, 0, 24};
  if (backend.describe) backend.describe(subject.watch.memory().state, &target);
  require(target.precision_bits >= 1 && target.precision_bits <= 24, "it declares ",
          target.precision_bits, " bits of precision, and float32 has from 1 to 24");
  require(!(target.flags & OAR_TARGET_REPLAYS) || backend.capture_begin,
          "it declares that it replays, and has no capture_begin");
  subject.reporter.send(Event::kPassed);
}

void check_memory(const Subject& subject) {
  check_promises(subject, {{"copies without a stream", copies_are_exact},
                           {"copies of no bytes", empty_copies_work},
                           {"many blocks at once", blocks_are_distinct},
                           {"more memory than there is", too_much_is_an_error},
                           {"freeing blocks and streams", blocks_are_freed}});
}

void check_streams(const Subject& subject) {
  check_promises(subject,
                 {{"copies on a stream", [](const Memory& m) { copies_are_exact(Stream(m)); }},
                  {"reusing the host's memory after a copy", uploads_read_at_once},
                  {"the order of copies", work_keeps_its_order},
                  {"waiting for a stream", waiting_finishes_the_work},
                  {"freeing what queued work uses", deallocation_spares_queued_work},
                  {"a stream on each of four threads", threads_share_the_device}});
}

}  // namespace oarlock::conformance
