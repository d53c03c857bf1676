// For tests in which several threads do something at once.
#pragma once

#include <algorithm>
#include <functional>
#include <future>
#include <string>
#include <vector>

#include "meeting.hpp"
#include "oarlock/oarlock.hpp"

// Calls `job` with each number below `count`, all starting together. Gives how many gave true.
inline int together(int count, const std::function<bool(int)>& job) {
  Meeting start;
  std::vector<std::future<bool>> results;
  for (int index = 0; index < count; ++index) {
    results.push_back(std::async(std::launch::async, [&, index] {
      start.wait_for(count);
      return job(index);
    }));
  }
  return static_cast<int>(std::ranges::count(results, true, &std::future<bool>::get));
}

inline oarlock::Tensor pattern(const oarlock::Shape& shape) {
  const oarlock::Tensor tensor = oarlock::Tensor::empty(oarlock::DType::kF32, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.data<float>()[i] = static_cast<float>(i % 7);
  return tensor;
}

inline std::string bits(const oarlock::Tensor& tensor) {
  return {tensor.data<char>(), tensor.bytes()};
}
