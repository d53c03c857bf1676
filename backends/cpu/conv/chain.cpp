#include "conv/chain.hpp"

namespace oarlock::cpu::conv {
namespace {

// One tile of a stage. Layers are numbered from the stage's first.
class Task {
 public:
  Task(const Chain& chain, const ChainPlan& plan, const ChainPlan::Stage& stage,
       const ChainData& data, int64_t task, int64_t thread)
      : chain_(chain), plan_(plan), first_(stage.first), count_(stage.last - stage.first) {
    const int64_t column_tile = task % stage.column_tiles;
    const int64_t row_tile = (task /= stage.column_tiles) % stage.row_tiles;
    const int64_t image = (task /= stage.row_tiles) % plan.batch;
    const int64_t granule = layer(count_ - 1).granule();
    const Size size = step(count_ - 1).output;
    Span rows = tile_of(size.height, granule, row_tile, stage.row_tiles);
    Span columns = tile_of(size.width, granule, column_tile, stage.column_tiles);
    const Span channels = channel_tile(layer(0), task / plan.batch, stage.channel_tiles);
    float* const scratch = data.scratch + plan.shared_scratch + thread * plan.thread_scratch;

    for (int i = count_ - 1; i >= 0; --i) {
      const LayerSpec& spec = layer(i).spec();
      Work& work = works_[i];
      work = {.rows = rows,
              .columns = columns,
              .channels = stage.channel_tiles > 1 ? channels : Span{0, spec.output_channels},
              .pad_top = step(i).pad_top,
              .pad_left = step(i).pad_left,
              .epilogue = spec.epilogue,
              .packed = data.packed + chain.packed_offset(first_ + i),
              .scratch = scratch};
      if (i + 1 < count_) {
        work.output = step(i).ring;
        work.output.data = scratch + step(i).offset;
        work.output.origin = columns.begin * work.output.pixel_stride + work.channels.begin;
        works_[i + 1].input = work.output;
      }
      pending_[i] = rows;
      rows = spec.rows.reach(rows, work.pad_top).within({0, step(i).input.height});
      columns = spec.columns.reach(columns, work.pad_left).within({0, step(i).input.width});
    }
    connect_ends(data, image);
  }

  void run() { produce(count_ - 1, pending_[count_ - 1]); }

 private:
  const Layer& layer(int i) const { return chain_[first_ + i]; }
  const ChainPlan::Step& step(int i) const { return plan_.steps[first_ + i]; }

  Image between_stages(const ChainData& data, int producer, int64_t image) const {
    const ChainPlan::Step& step = plan_.steps[producer];
    Image whole = step.ring;
    whole.data = data.scratch + step.offset + image * whole.height * whole.row_stride;
    return whole;
  }

  void connect_ends(const ChainData& data, int64_t image) {
    Work& first = works_[0];
    Work& last = works_[count_ - 1];
    if (first_ > 0) {
      first.input = between_stages(data, first_ - 1, image);
    } else {
      first.input = data.input[image];
      first.input_gate = data.input_gate.data + image * data.input_gate.stride;
    }
    if (first_ + count_ < chain_.size()) {
      last.output = between_stages(data, first_ + count_ - 1, image);
      return;
    }
    last.output = data.output[image];
    last.residual = {data.residual[image], data.residual_repeat.height, data.residual_repeat.width};
    if (data.output_gate.data) {
      last.epilogue.scales = data.output_gate.data + image * data.output_gate.stride;
    }
  }

  // Computes those of these rows that layer `i` has not computed yet.
  void produce(int i, Span wanted) {
    Work& work = works_[i];
    if (work.columns.empty()) return;
    const Span missing = wanted.within(pending_[i]);
    if (missing.empty()) return;
    pending_[i].begin = missing.end;
    const int64_t granule = layer(i).granule();
    const int64_t at_once = step(i).rows_at_once;
    const int64_t pieces = granule > 1 ? 0 : divide_up(missing.size(), at_once);
    for (int64_t piece = 0, y = missing.begin; y < missing.end; ++piece, y = work.rows.end) {
      work.rows = pieces > 0 ? missing.piece(piece, pieces) : Span{y, y + at_once}.within(missing);
      if (i > 0) produce(i - 1, layer(i).spec().rows.reach(work.rows, work.pad_top));
      layer(i).compute(work);
    }
  }

  const Chain& chain_;
  const ChainPlan& plan_;
  int first_;
  int count_;
  Work works_[kMaxStageLayers];
  Span pending_[kMaxStageLayers];
};

}  // namespace

Chain::Chain(const std::vector<LayerSpec>& specs) : packed_offsets_{0} {
  for (const LayerSpec& spec : specs) {
    layers_.push_back(make_layer(spec));
    packed_offsets_.push_back(packed_offsets_.back() +
                              round_up(layers_.back()->packed_size(), kLineFloats));
  }
}

void Chain::run_task(const ChainPlan& plan, const ChainPlan::Stage& stage, const ChainData& data,
                     int64_t task, int64_t thread) const {
  Task(*this, plan, stage, data, task, thread).run();
}

}  // namespace oarlock::cpu::conv
