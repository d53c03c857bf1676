#include "conv/chain.hpp"

namespace oarlock::cpu::conv {
namespace {

constexpr int64_t kMaxFetchedFloats = 1 << 16;

// One tile of a stage. Layers are numbered from the stage's first.
class Task {
 public:
  Task(const Chain& chain, const ChainPlan& plan, const ChainPlan::Stage& stage,
       const ChainData& data, int64_t task, int64_t thread)
      : chain_(chain),
        plan_(plan),
        looks_ahead_(stage.looks_ahead),
        first_(stage.first),
        count_(stage.last - stage.first) {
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
              .scratch = scratch,
              .lookahead = &lookahead_};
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

  void run() {
    const int last = count_ - 1;
    Work& work = works_[last];
    const Span rows = work.rows;
    const Span columns = work.columns;
    if (rows.empty() || columns.empty()) return;
    const Size chunk = step(last).chunk;
    const auto chunk_at = [&](int64_t y, int64_t x) {
      return Rectangle{Span{y, y + chunk.height}.within(rows),
                       Span{x, x + chunk.width}.within(columns)};
    };
    for (Rectangle now = chunk_at(rows.begin, columns.begin); !now.rows.empty();) {
      const Rectangle next = now.columns.end < columns.end
                                 ? chunk_at(now.rows.begin, now.columns.end)
                                 : chunk_at(now.rows.end, columns.begin);
      look_ahead(now, next);
      work.rows = now.rows;
      work.columns = now.columns;
      work.more_follows = count_ == 1 && !next.rows.empty();
      compute(last);
      now = next;
    }
  }

 private:
  struct Rectangle {
    Span rows;
    Span columns;
  };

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

  void compute(int i) {
    const Work& work = works_[i];
    if (i > 0) produce(i - 1, layer(i).spec().rows.reach(work.rows, work.pad_top));
    layer(i).compute(work);
  }

  // Computes those of these rows that are not in layer `i`'s ring yet.
  void produce(int i, Span wanted) {
    const Span missing = wanted.within(pending_[i]);
    if (missing.empty() || works_[i].columns.empty()) return;
    pending_[i].begin = missing.end;
    const int64_t height = step(i).chunk.height;
    for (int64_t y = missing.begin; y < missing.end; y += height) {
      works_[i].rows = Span{y, y + height}.within(missing);
      compute(i);
    }
  }

  Rectangle input_of(int i, Rectangle output) const {
    const LayerSpec& spec = layer(i).spec();
    return {spec.rows.reach(output.rows, step(i).pad_top).within({0, step(i).input.height}),
            spec.columns.reach(output.columns, step(i).pad_left).within({0, step(i).input.width})};
  }

  // Has the next chunk's input and output fetched during this one.
  void look_ahead(Rectangle now, Rectangle next) {
    lookahead_.clear();
    if (next.rows.empty() || !looks_ahead_) return;
    const Rectangle output = next;
    double cycles = 0;
    for (int i = count_ - 1; i >= 0; --i) {
      const Span rows = count_ == 1 ? now.rows : Span{now.rows.end, next.rows.end};
      const double share =
          static_cast<double>(works_[i].channels.size()) / layer(i).spec().output_channels;
      cycles += share * layer(i).cycles(rows.size(), now.columns.size());
      now = input_of(i, now);
      next = input_of(i, next);
    }
    if (now.columns.begin == next.columns.begin) {
      next.rows.begin = std::max(next.rows.begin, now.rows.end);
    }
    const Work& last = works_[count_ - 1];
    fetch(works_[0].input, next,
          layer(0).is_channelwise() ? works_[0].channels : Span{0, layer(0).spec().input_channels});
    if (last.epilogue.residual != Residual::kNone) {
      const auto shrunk = [](Span span, int64_t by) {
        return Span{span.begin / by, divide_up(span.end, by)};
      };
      fetch(last.residual.image,
            {shrunk(output.rows, last.residual.row_repeat),
             shrunk(output.columns, last.residual.column_repeat)},
            last.channels);
    }
    fetch(last.output, output, last.channels);
    lookahead_.start(0.9 * cycles);
  }

  void fetch(const Image& image, Rectangle area, Span channels) {
    constexpr int64_t kFloat = sizeof(float);
    const bool planar = image.channel_stride != 1;
    if (area.rows.empty() || area.columns.empty()) return;
    // Of deep pixels only the first channels are needed soon, and the rest would crowd the cache.
    const int64_t room = kMaxFetchedFloats / (area.rows.size() * area.columns.size());
    const int64_t pixel = planar ? 1 : std::min(room, channels.size());
    Lookahead::Box box{.first = image.pixel(area.rows.begin, area.columns.begin) + channels.begin,
                       .bytes = kFloat * pixel,
                       .runs = area.columns.size(),
                       .run_stride = kFloat * image.pixel_stride,
                       .rows = area.rows.size(),
                       .row_stride = kFloat * image.row_stride};
    if (image.pixel_stride >= 0 && image.pixel_stride <= pixel + kLineFloats) {
      box.bytes += (box.runs - 1) * box.run_stride;
      box.runs = planar ? channels.size() : 1;
      box.run_stride = kFloat * image.channel_stride;
    }
    lookahead_.add(box);
  }

  const Chain& chain_;
  const ChainPlan& plan_;
  bool looks_ahead_;
  int first_;
  int count_;
  Work works_[kMaxStageLayers];
  Span pending_[kMaxStageLayers];
  Lookahead lookahead_;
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
