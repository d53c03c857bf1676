#include "fence.hpp"

#include <cstring>

namespace oarlock::conformance {
namespace {

constexpr size_t kMargin = 1024;
constexpr uint8_t kPoison = 0xff;

}  // namespace

Fence::Fence(const Memory& memory, sdk::Tensor tensor, bool misaligned)
    : memory_(memory), tensor_(tensor) {
  const size_t element = size_of(tensor.dtype());
  size_t below = 0, above = tensor.count() > 0 ? element : 0;
  for (size_t axis = 0; axis < tensor.rank() && tensor.count() > 0; ++axis) {
    const int64_t reach = (tensor.dims()[axis] - 1) * tensor.strides()[axis];
    (reach < 0 ? below : above) += std::abs(reach) * element;
  }
  origin_ = kMargin + below + (misaligned ? element : 0);
  image_.assign(origin_ + above + kMargin, kPoison);
  block_ = memory.allocate(image_.size());
  memory.write(block_.get(), image_);
}

template <class Visit>
void Fence::for_each_run(const Visit& visit) const {
  if (tensor_.count() == 0) return;
  if (tensor_.is_dense()) return visit(origin_, 0, tensor_.bytes());
  const auto element = static_cast<int64_t>(size_of(tensor_.dtype()));
  for (int64_t index = 0, count = tensor_.count(); index < count; ++index) {
    int64_t offset = 0, rest = index;
    for (size_t axis = tensor_.rank(); axis-- > 0; rest /= tensor_.dims()[axis]) {
      offset += rest % tensor_.dims()[axis] * tensor_.strides()[axis];
    }
    visit(origin_ + offset * element, index * element, element);
  }
}

void Fence::fill_from(const void* dense) {
  const Bytes elements = memory_.read(dense, tensor_.bytes());
  for_each_run([&](size_t at, size_t from, size_t bytes) {
    std::memcpy(&image_[at], &elements[from], bytes);
  });
  memory_.write(block_.get(), image_);
}

void Fence::copy_to(void* dense) const {
  const Bytes now = read();
  Bytes elements(tensor_.bytes());
  for_each_run(
      [&](size_t at, size_t to, size_t bytes) { std::memcpy(&elements[to], &now[at], bytes); });
  memory_.write(dense, elements);
}

bool Fence::is_breached() const {
  Bytes now = read();
  for_each_run([&](size_t at, size_t, size_t bytes) { std::memcpy(&now[at], &image_[at], bytes); });
  return now != image_;
}

bool Fence::is_changed() const { return read() != image_; }

}  // namespace oarlock::conformance
