#include "stream.hpp"

#include <tbb/collaborative_call_once.h>

namespace oarlock::onednn {

const dnnl::engine& engine() {
  static const auto* const cpu = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *cpu;
}

void Stream::run(const sdk::Call& call, const std::function<void(dnnl::stream&)>& work) {
  if (!arena_) arena_.emplace(arena_for(call.thread_count()));
  tbb::collaborative_once_flag once;
  call.parallel_for(call.thread_count(), [&](size_t, size_t) {
    arena_->execute([&] {
      tbb::collaborative_call_once(once, [&] {
        work(stream_);
        stream_.wait();
      });
    });
  });
}

}  // namespace oarlock::onednn
