// The primitives that one operation runs for one set of shapes, and where their arguments lie.
#pragma once

#include <unordered_map>

#include "layer.hpp"
#include "stream.hpp"

namespace oarlock::onednn {

struct Place {
  enum Kind : uint8_t { kOperand, kResult, kScratch };
  Kind kind;
  size_t index = 0;  // Of the operand, or the offset in the scratch memory.
};

class Sequence {
 public:
  Place new_scratch(size_t bytes);
  size_t scratch_bytes() const { return scratch_bytes_; }

  // Before any primitive runs.
  void fill(Place place, int64_t count, float value) { fill_ = {place, count, value}; }
  // The primitive must have been described with `attributes()`.
  void add(const dnnl::primitive_desc_base& primitive);
  // Arguments of the primitive added last.
  void bind(int argument, const Desc& desc, Place place);
  void bind(int argument, const dnnl::memory& memory) {
    steps_.back().arguments[argument] = memory;
  }

  void run(const sdk::Call& call, Stream& stream) const;

  // With scratch memory from the host, several runs can share a cached primitive.
  static dnnl::primitive_attr attributes();

 private:
  struct Step {
    dnnl::primitive primitive;
    std::unordered_map<int, dnnl::memory> arguments;
  };

  std::vector<Step> steps_;
  std::vector<std::pair<dnnl::memory, Place>> bindings_;
  struct {
    Place place;
    int64_t count;
    float value;
  } fill_{};
  size_t scratch_bytes_ = 0;
};

}  // namespace oarlock::onednn
