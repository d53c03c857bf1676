#include "sequence.hpp"

#include <algorithm>

namespace oarlock::onednn {
namespace {

constexpr size_t kAlignment = 64;

void* address_of(Place place, const sdk::Call& call) {
  if (place.kind == Place::kScratch) return call.scratch() + place.index;
  return (place.kind == Place::kResult ? call.result() : call.operand(place.index)).data();
}

}  // namespace

dnnl::primitive_attr Sequence::attributes() {
  dnnl::primitive_attr attr;
  attr.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attr;
}

Place Sequence::new_scratch(size_t bytes) {
  const size_t rounded = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  return {Place::kScratch, std::exchange(scratch_bytes_, scratch_bytes_ + rounded)};
}

void Sequence::add(const dnnl::primitive_desc_base& primitive) {
  steps_.push_back({dnnl::primitive(primitive.get())});
  const Desc scratch = primitive.scratchpad_desc();
  if (scratch.get_size() > 0) bind(DNNL_ARG_SCRATCHPAD, scratch, new_scratch(scratch.get_size()));
}

void Sequence::bind(int argument, const Desc& desc, Place place) {
  bind(argument, bindings_.emplace_back(dnnl::memory(desc, engine(), nullptr), place).first);
}

void Sequence::run(const sdk::Call& call, Stream& stream) const {
  std::fill_n(static_cast<float*>(address_of(fill_.place, call)), fill_.count, fill_.value);
  for (const auto& [memory, place] : bindings_) memory.set_data_handle(address_of(place, call));
  stream.run(call, [&](dnnl::stream& queue) {
    for (const Step& step : steps_) step.primitive.execute(queue, step.arguments);
  });
}

}  // namespace oarlock::onednn
