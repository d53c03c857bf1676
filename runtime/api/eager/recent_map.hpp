// A cache of bounded size that any thread may use.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace oarlock::api {

// When the young entries are too many they become the old, and the old are dropped. An old one that
// is used is young again.
template <class Value, size_t kGenerationSize>
class RecentMap {
 public:
  // Null if there is none.
  std::shared_ptr<Value> find(std::string_view key) {
    std::unique_lock lock(mutex_);
    if (const auto found = young_.find(key); found != young_.end()) return found->second;
    const auto found = old_.find(key);
    if (found == old_.end()) return nullptr;
    std::shared_ptr<Value> value = found->second;
    lock.unlock();
    insert(key, value);
    return value;
  }

  void insert(std::string_view key, std::shared_ptr<Value> value) {
    Map dropped;  // Outside the lock.
    const std::lock_guard lock(mutex_);
    if (young_.size() == kGenerationSize) dropped = std::exchange(old_, std::exchange(young_, {}));
    young_.emplace(key, std::move(value));
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Map = std::unordered_map<std::string, std::shared_ptr<Value>, Hash, std::equal_to<>>;

  std::mutex mutex_;
  Map young_;
  Map old_;
};

}  // namespace oarlock::api
