// Layers that feed one another, run so that what passes between them stays in cache.
//
// A plan cuts the chain into stages, and each stage into tasks. A task computes one tile of its
// stage's output, a few rows at a time, and pulls the rows that it needs through a ring for each
// earlier layer. Tasks recompute each other's borders, so they never wait for one another.
#pragma once

#include <memory>
#include <vector>

#include "conv/layer.hpp"

namespace oarlock::cpu::conv {

inline constexpr int kMaxStageLayers = 8;

// Offsets and sizes count floats.
struct ChainPlan {
  struct Step {
    Size input;
    Size output;
    int64_t pad_top = 0;
    int64_t pad_left = 0;
    Size chunk;          // Computed at once.
    Image ring;          // Holds the output unless this layer ends its stage. It has no data.
    int64_t offset = 0;  // Of the ring in a thread's scratch, or of a stage's output in the whole.
  };
  struct Stage {
    int first = 0;  // Layers [first, last).
    int last = 0;
    int64_t row_tiles = 1;
    int64_t column_tiles = 1;
    int64_t channel_tiles = 1;
    bool one_thread = false;   // Too small to be worth sharing.
    bool looks_ahead = false;  // Its input or output is too large to be near.

    int64_t tiles() const { return row_tiles * column_tiles * channel_tiles; }
  };

  int64_t batch = 0;  // The images of one round, which goes through every stage.
  int64_t rounds = 1;
  std::vector<Step> steps;  // One for each layer.
  std::vector<Stage> stages;
  int64_t shared_scratch = 0;  // Comes first, and then each thread's.
  int64_t thread_scratch = 0;
};

struct Batch {
  Image image;
  int64_t stride = 0;

  Image operator[](int64_t index) const {
    Image one = image;
    one.data += index * stride;
    return one;
  }
};

// One factor for each image and channel.
struct Gate {
  const float* data = nullptr;
  int64_t stride = 0;
};

struct ChainData {
  Batch input;
  Batch output;
  Gate input_gate;   // For the first layer.
  Gate output_gate;  // This and the residual are for the last.
  Batch residual;
  Size residual_repeat{1, 1};
  const float* packed = nullptr;
  float* scratch = nullptr;

  void skip_images(int64_t count) {
    for (Batch* batch : {&input, &output, &residual}) batch->image = (*batch)[count];
    for (Gate* gate : {&input_gate, &output_gate}) gate->data += count * gate->stride;
  }
};

class Chain {
 public:
  explicit Chain(const std::vector<LayerSpec>& specs);

  int size() const { return static_cast<int>(layers_.size()); }
  const Layer& operator[](int index) const { return *layers_[index]; }
  // Where a layer's packed weights start; for `size()`, the floats of them all.
  int64_t packed_offset(int index) const { return packed_offsets_[index]; }

  // A stage has `plan.batch * stage.tiles()` tasks, which may run at once.
  void run_task(const ChainPlan& plan, const ChainPlan::Stage& stage, const ChainData& data,
                int64_t task, int64_t thread) const;

 private:
  std::vector<std::unique_ptr<Layer>> layers_;
  std::vector<int64_t> packed_offsets_;
};

// The output must not be empty.
ChainPlan plan_chain(const Chain& chain, int64_t batch, Size input, int64_t threads);

// A tile of an axis, with edges at multiples of the granule.
inline Span tile_of(int64_t size, int64_t granule, int64_t index, int64_t count) {
  if (granule == 1) return Span{0, size}.piece(index, count);
  const Span granules = Span{0, divide_up(size, granule)}.piece(index, count);
  return {granules.begin * granule, std::min(size, granules.end * granule)};
}

inline Span channel_tile(const Layer& layer, int64_t index, int64_t count) {
  const Span parts = Span{0, layer.part_count()}.piece(index, count);
  return {layer.part_start(parts.begin), layer.part_start(parts.end)};
}

}  // namespace oarlock::cpu::conv
