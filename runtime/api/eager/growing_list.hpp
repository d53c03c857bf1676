// A list that any thread may search and add to. It has no lock, so a fork cannot catch one held.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace oarlock::api {

template <class Item>
class GrowingList {
 public:
  ~GrowingList() {
    for (Link* link = latest_.load(); link;) delete std::exchange(link, link->earlier);
  }

  // Null if there is none.
  template <class Predicate>
  Item* find(const Predicate& matches) const {
    for (const Link* link = latest_.load(); link; link = link->earlier) {
      if (matches(*link->item)) return link->item.get();
    }
    return nullptr;
  }

  Item& add(std::unique_ptr<Item> item) {
    auto* link = new Link{std::move(item), latest_.load()};
    while (!latest_.compare_exchange_weak(link->earlier, link)) continue;
    return *link->item;
  }

 private:
  struct Link {
    std::unique_ptr<Item> item;
    Link* earlier;
  };

  std::atomic<Link*> latest_ = nullptr;
};

}  // namespace oarlock::api
