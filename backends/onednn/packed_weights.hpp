// Constant weights in the orders that primitives ask for. Each order is made once.
#pragma once

#include <deque>
#include <mutex>

#include "layer.hpp"

namespace oarlock::onednn {

class PackedWeights {
 public:
  explicit PackedWeights(sdk::Variable constant) : constant_(std::move(constant)) {}

  // `stored` describes the constant.
  dnnl::memory in_order(const Desc& wanted, const Desc& stored);

 private:
  std::mutex mutex_;
  sdk::Variable constant_;  // Until it has been reordered. Later orders are made from the first.
  std::deque<dnnl::memory> orders_;
};

}  // namespace oarlock::onednn
