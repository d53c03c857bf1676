#include "assembler.hpp"

namespace sim {

using namespace oarlock::sdk;

Array Array::dense(int64_t bank, Ints dims, int64_t offset) {
  return {bank, offset, dims, dense_strides(dims), nullptr};
}

Array Array::walked(const Dims& new_dims, const Dims& new_strides) const {
  return {bank, offset, new_dims, new_strides, lease};
}

Array Array::broadcast(Ints to) const {
  Dims stretched = Dims::filled(to.size() - dims.size(), 0);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    stretched.push_back(dims[axis] == 1 ? 0 : strides[axis]);
  }
  return walked(to, stretched);
}

Array Assembler::weights(Tensor elements) {
  const Array array = Array::dense(kWeights, elements.dims(), std::ssize(weights_));
  for (int64_t i = 0, count = elements.count(); i < count; ++i) {
    weights_.push_back(elements.element<float>(i));
  }
  return array;
}

Array Assembler::number(float value) {
  weights_.push_back(value);
  return Array::dense(kWeights, {}, std::ssize(weights_) - 1);
}

Array Assembler::scratch(Ints dims) {
  const int64_t count = element_count(dims);
  const auto reused = free_scratch_.extract(count);
  Array array = Array::dense(kScratch, dims, reused ? reused.mapped() : scratch_floats_);
  if (!reused) scratch_floats_ += count;
  array.lease.reset(this, [count, offset = array.offset](Assembler* assembler) {
    assembler->free_scratch_.emplace(count, offset);
  });
  return array;
}

void Assembler::emit(Opcode opcode, const Array& out, const Array& a, const Array& b) {
  if (element_count(out.dims) == 0) return;
  Instruction step{
      opcode, 0, {1}, {out.bank, out.offset, {}}, {a.bank, a.offset, {}}, {b.bank, b.offset, {}}};
  const Dims a_strides = a.broadcast(out.dims).strides, b_strides = b.broadcast(out.dims).strides;
  for (size_t axis = 0; axis < out.dims.size(); ++axis) {
    if (out.dims[axis] == 1) continue;
    require(step.loop_count < int32_t{kMaxLoops}, "an instruction needs too many loops");
    const int32_t loop = step.loop_count++;
    step.sizes[loop] = out.dims[axis];
    step.out.strides[loop] = out.strides[axis];
    step.a.strides[loop] = a_strides[axis];
    step.b.strides[loop] = b_strides[axis];
  }
  instructions_.push_back(step);
}

std::string Assembler::blob() const {
  const BlobHeader header{instructions_.size(), static_cast<uint64_t>(scratch_floats_)};
  std::string bytes;
  for (const auto part :
       {std::as_bytes(std::span<const BlobHeader>(&header, 1)),
        std::as_bytes(std::span(instructions_)), std::as_bytes(std::span(weights_))}) {
    bytes.append(reinterpret_cast<const char*>(part.data()), part.size());
  }
  return bytes;
}

}  // namespace sim
