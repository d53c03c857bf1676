#include "packed_weights.hpp"

#include "stream.hpp"

namespace oarlock::onednn {

dnnl::memory PackedWeights::in_order(const Desc& wanted, const Desc& stored) {
  // A layer's order seldom changes with its input's size.
  constexpr size_t kMaxOrders = 3;
  const std::lock_guard lock(mutex_);
  for (const dnnl::memory& order : orders_) {
    if (order.get_desc() == wanted) return order;
  }
  dnnl::memory source =
      orders_.empty() ? dnnl::memory(stored, engine(), constant_.tensor().data()) : orders_.front();
  dnnl::memory packed(wanted, engine());
  dnnl::stream stream(engine());
  dnnl::reorder(source, packed).execute(stream, source, packed);
  stream.wait();
  orders_.push_back(packed);
  if (orders_.size() > kMaxOrders) orders_.pop_front();
  constant_ = {};
  return packed;
}

}  // namespace oarlock::onednn
