// Holds threads until enough have come. It orders no memory, so it hides no race from a checker.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

class Meeting {
 public:
  // Gives up after a while: a team's worker need not come.
  void wait_for(size_t company, std::chrono::seconds patience = std::chrono::seconds(2)) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    const size_t all_here = (arrivals_.fetch_add(1, kRelaxed) / company + 1) * company;
    while (arrivals_.load(kRelaxed) < all_here && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::microseconds(50));
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  std::atomic<size_t> arrivals_ = 0;
};
