// Cuts a chain into stages and tiles for one input size, by a rough model of the time they take.
// Every choice gives the same bits, so the model can only cost time.
#include <unistd.h>

#include <limits>
#include <numeric>

#include "conv/chain.hpp"

namespace oarlock::cpu::conv {
namespace {

using Stage = ChainPlan::Stage;

// The model's costs, in cycles.
constexpr double kForkAndJoin = 3000;
constexpr double kLayerCall = 400;
constexpr double kNearFloat = 4.0 / 64;    // Moved through this core's L2.
constexpr double kFarFloat = 4.0 / 20;     // Moved from or to anywhere further.
constexpr double kWeightFloat = 4.0 / 32;  // Far, but mostly fetched ahead.
// A task shorter than this is not cut up further just to let idle threads take over some of it.
constexpr double kShortTask = 300000;
constexpr double kCrossCut = 1.03;
constexpr int64_t kTasksPerThread = 4;
constexpr int64_t kMinTileWidth = 16;

int64_t l2_floats() {
  static const int64_t floats = [] {
    const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    return std::clamp<int64_t>(bytes > 0 ? bytes : 512 << 10, 256 << 10, 2 << 20) / 4;
  }();
  return floats;
}

// Enough pixels to repay a pass over the weights, and few enough to keep rings small.
int64_t rows_at_once(int64_t width, int64_t channels, int64_t granule) {
  const int64_t pixels = std::clamp<int64_t>(16384 / std::max<int64_t>(channels, 1), 96, 512);
  // Depthwise layers take rows in pairs.
  return round_up(divide_up(pixels, std::max<int64_t>(width, 1)), std::lcm(2, granule));
}

class Planner {
 public:
  Planner(const Chain& chain, int64_t batch, Size size, int64_t threads)
      : chain_(chain), threads_(threads) {
    plan_.batch = batch;
    plan_.steps.reserve(chain.size());
    for (int i = 0; i < chain.size(); ++i) {
      const LayerSpec& spec = chain[i].spec();
      const Size output{spec.rows.output_size(size.height), spec.columns.output_size(size.width)};
      plan_.steps.push_back(
          {size, output, spec.rows.leading_pad(size.height), spec.columns.leading_pad(size.width)});
      size = output;
    }
  }

  ChainPlan plan() && {
    // The best way to run the layers before each index, by its last stage.
    std::vector<Estimate> best(chain_.size() + 1);
    best[0].cycles = 0;
    for (int last = 1; last <= chain_.size(); ++last) {
      for (int first = last - 1; first >= 0 && may_share_stage(first, last); --first) {
        Estimate stage = best_tiling(first, last);
        stage.cycles += best[first].cycles;
        if (first == last - 1 || stage.cycles < best[last].cycles) best[last] = stage;
      }
    }
    for (int last = chain_.size(); last > 0; last = best[last].stage.first) {
      plan_.stages.insert(plan_.stages.begin(), best[last].stage);
    }
    for (Stage& stage : plan_.stages) {
      place_rings(stage);
      stage.looks_ahead = is_far(stage);
    }
    place_stage_outputs();
    return std::move(plan_);
  }

 private:
  struct Estimate {
    Stage stage;
    double cycles = std::numeric_limits<double>::infinity();
    int64_t ring_floats = 0;
  };

  int64_t weights(int first, int last) const {
    return chain_.packed_offset(last) - chain_.packed_offset(first);
  }

  bool may_share_stage(int first, int last) const {
    const int count = last - first;
    if (count == 1) return true;
    return count <= kMaxStageLayers && !chain_[first].runs_alone() &&
           !chain_[last - 1].runs_alone() && (count == 2 || weights(first, last) <= l2_floats());
  }

  Estimate best_tiling(int first, int last) const {
    const Size size = plan_.steps[last - 1].output;
    const int64_t granule = chain_[last - 1].granule();
    const int64_t max_rows = std::max<int64_t>(1, divide_up(size.height, granule));
    const int64_t max_columns = std::max<int64_t>(1, divide_up(size.width, granule));
    Estimate best = estimate({.first = first, .last = last, .one_thread = true});
    // Narrow the tiles until their rings fit in cache.
    const int64_t room = std::max(l2_floats() / 4, l2_floats() * 3 / 4 - weights(first, last));
    while (best.ring_floats > room && size.width / best.stage.column_tiles >= 2 * kMinTileWidth) {
      best.stage.column_tiles = std::min(max_columns, 2 * best.stage.column_tiles);
      best = estimate(best.stage);
    }
    if (threads_ == 1) return best;

    Stage base = best.stage;
    base.one_thread = false;
    const auto consider = [&](const Stage& stage) {
      Estimate other = estimate(stage);
      // Layers that all cut the longer axis find their input in their own core's cache.
      const bool wide = size.width > size.height;
      if (wide ? stage.row_tiles > 1 : stage.column_tiles > base.column_tiles)
        other.cycles *= kCrossCut;
      if (other.cycles < best.cycles) best = other;
    };
    bool by_channel = true;
    for (int i = first + 1; i < last; ++i) by_channel &= chain_[i].is_channelwise();
    const int64_t max_channels = by_channel ? chain_[first].part_count() : 1;
    // Every way to make the tasks a multiple of the threads, with more tiles along up to two axes.
    const int64_t more = threads_ / std::gcd(threads_, plan_.batch * base.column_tiles);
    if (plan_.batch * base.column_tiles > 1) consider(base);
    for (int64_t some = 1; some < more; some *= 2) {
      const int64_t rest = divide_up(more, some);
      const auto grown = [&](int64_t rows, int64_t columns, int64_t channels) {
        Stage stage = base;
        stage.row_tiles = std::min(rows, max_rows);
        stage.column_tiles = std::min(base.column_tiles * columns, max_columns);
        stage.channel_tiles = std::min(channels, max_channels);
        if (stage.tiles() > base.tiles()) consider(stage);
      };
      grown(rest, some, 1);
      grown(some, rest, 1);
      if (max_channels > 1) grown(some, 1, rest);
    }
    return best.stage.one_thread ? best : with_spare_tasks(best, max_rows, max_columns);
  }

  // More tasks than threads let a fast thread help a slow one, where that costs next to nothing.
  Estimate with_spare_tasks(const Estimate& whole, int64_t max_rows, int64_t max_columns) const {
    Estimate finest = whole;
    while (true) {
      Stage stage = finest.stage;
      const int64_t per_thread = divide_up(plan_.batch * stage.tiles(), threads_);
      if (per_thread >= kTasksPerThread || finest.cycles / per_thread < 2 * kShortTask) break;
      if (2 * stage.row_tiles <= max_rows) {
        stage.row_tiles *= 2;
      } else if (2 * stage.column_tiles <= max_columns) {
        stage.column_tiles *= 2;
      } else {
        break;
      }
      const Estimate finer = estimate(stage);
      if (finer.cycles > 1.015 * whole.cycles) break;
      finest = finer;
    }
    return finest;
  }

  double floats(Size size, int64_t channels) const {
    return static_cast<double>(plan_.batch) * size.height * size.width * channels;
  }
  double moving_cost(Size size, int64_t channels) const {
    return floats(size, channels) <= 0.5 * l2_floats() * threads_ ? kNearFloat : kFarFloat;
  }

  // Whether a stage's input or output is likely to be outside L2.
  bool is_far(const Stage& stage) const {
    const LayerSpec& first = chain_[stage.first].spec();
    const double input = floats(plan_.steps[stage.first].input, first.input_channels);
    const double output =
        floats(plan_.steps[stage.last - 1].output, chain_[stage.last - 1].spec().output_channels);
    // Planes are the caller's, and no layer has just written them.
    return input + output > 2.0 * l2_floats() || (first.planar_input && input > 0.25 * l2_floats());
  }

  // Follows a middle tile, which has the most borders, from the last layer to the first.
  Estimate estimate(const Stage& stage) const {
    const Layer& last = chain_[stage.last - 1];
    const Size size = plan_.steps[stage.last - 1].output;
    Span rows = tile_of(size.height, last.granule(), stage.row_tiles / 2, stage.row_tiles);
    Span columns = tile_of(size.width, last.granule(), stage.column_tiles / 2, stage.column_tiles);
    const int64_t parts = chain_[stage.first].part_count();
    const double share = static_cast<double>(divide_up(parts, stage.channel_tiles)) / parts;
    const int64_t outputs = last.spec().output_channels;
    double cycles = share * rows.size() * columns.size() * outputs * moving_cost(size, outputs);
    double ring_floats = 0;
    double refetched = 0;
    for (int i = stage.last - 1; i >= stage.first; --i) {
      const Layer& layer = chain_[i];
      const LayerSpec& spec = layer.spec();
      const ChainPlan::Step& step = plan_.steps[i];
      const int64_t at_once = std::min(
          rows.size(), rows_at_once(columns.size(), spec.output_channels, layer.granule()));
      const bool alone = stage.last - stage.first == 1;
      const int64_t calls = alone || rows.empty() ? 1 : divide_up(rows.size(), at_once);
      const double weight_cycles = share * weights(i, i + 1) * kWeightFloat;
      cycles += share * layer.cycles(rows.size(), columns.size()) +
                layer.shared_cycles(rows.size(), columns.size()) + calls * kLayerCall +
                weight_cycles;
      refetched += (calls - 1) * weight_cycles;
      rows = spec.rows.reach(rows, step.pad_top).within({0, step.input.height});
      columns = spec.columns.reach(columns, step.pad_left).within({0, step.input.width});
      if (i > stage.first) {
        ring_floats += share * std::min(rows.size(), spec.rows.max_reach(at_once)) *
                       columns.size() * spec.input_channels;
      }
    }
    const Layer& first = chain_[stage.first];
    const int64_t inputs = first.spec().input_channels;
    const double input_cost = stage.channel_tiles > 1
                                  ? kFarFloat * (first.is_channelwise() ? share : 1)
                                  : moving_cost(plan_.steps[stage.first].input, inputs);
    cycles += input_cost * rows.size() * columns.size() * inputs;
    if (ring_floats + share * weights(stage.first, stage.last) > 0.8 * l2_floats()) {
      cycles += refetched + cycles * 0.1 * ring_floats / l2_floats();
    }
    const int64_t tasks = plan_.batch * stage.tiles();
    cycles = stage.one_thread ? cycles * tasks : cycles * divide_up(tasks, threads_) + kForkAndJoin;
    return {stage, cycles, static_cast<int64_t>(ring_floats)};
  }

  // A thread's scratch is what its layers ask for, which they share, and then the rings.
  void place_rings(const Stage& stage) {
    const int64_t granule = chain_[stage.last - 1].granule();
    const auto largest_tile = [&](int64_t size, int64_t tiles) {
      return std::min(size, divide_up(divide_up(size, granule), tiles) * granule);
    };
    const Size size = plan_.steps[stage.last - 1].output;
    int64_t rows = largest_tile(size.height, stage.row_tiles);
    int64_t columns = largest_tile(size.width, stage.column_tiles);
    int64_t tile_channels = 0;
    for (int64_t tile = 0; tile < stage.channel_tiles; ++tile) {
      tile_channels = std::max(tile_channels,
                               channel_tile(chain_[stage.first], tile, stage.channel_tiles).size());
    }
    int64_t layer_scratch = 0;
    for (int i = stage.last - 1; i >= stage.first; --i) {
      const LayerSpec& spec = chain_[i].spec();
      ChainPlan::Step& step = plan_.steps[i];
      const int64_t at_once = rows_at_once(columns, spec.output_channels, chain_[i].granule());
      step.chunk =
          stage.last - stage.first == 1
              ? chain_[i].chunk({std::max<int64_t>(rows, 1), std::max<int64_t>(columns, 1)})
              : Size{std::clamp<int64_t>(rows, 1, at_once), columns};
      layer_scratch =
          std::max(layer_scratch, chain_[i].scratch_size(step.chunk.height, step.chunk.width));
      if (i == stage.first) break;
      rows = std::clamp<int64_t>(spec.rows.max_reach(rows), 0, step.input.height);
      columns = std::clamp<int64_t>(spec.columns.max_reach(columns), 0, step.input.width);
      const int64_t pitch = pitch_of(stage.channel_tiles > 1 ? tile_channels : spec.input_channels);
      plan_.steps[i - 1].ring = {.height = step.input.height,
                                 .width = step.input.width,
                                 .row_stride = spread_stride(columns * pitch),
                                 .pixel_stride = pitch,
                                 .ring_rows = std::max<int64_t>(
                                     1, std::min(rows, spec.rows.max_reach(step.chunk.height)))};
    }
    int64_t offset = round_up(layer_scratch, kLineFloats);
    for (int i = stage.first; i + 1 < stage.last; ++i) {
      plan_.steps[i].offset = offset;
      offset += plan_.steps[i].ring.ring_rows * plan_.steps[i].ring.row_stride;
    }
    plan_.thread_scratch = std::max(plan_.thread_scratch, offset);
  }

  // Vectors do not straddle cache lines, and wide pixels do not all fall in a few cache sets.
  static int64_t pitch_of(int64_t channels) {
    if (channels <= kLineFloats / 2) return channels;
    return channels >= 8 * kLineFloats ? spread_stride(channels) : round_up(channels, kLineFloats);
  }

  // Each stage's output lies at the start or at the end of the shared scratch, by turns.
  void place_stage_outputs() {
    const int count = static_cast<int>(plan_.stages.size()) - 1;
    int64_t previous = 0;
    for (int i = 0; i < count; ++i) {
      const int layer = plan_.stages[i].last - 1;
      ChainPlan::Step& step = plan_.steps[layer];
      const int64_t pitch = pitch_of(chain_[layer].spec().output_channels);
      step.ring = {.height = step.output.height,
                   .width = step.output.width,
                   .row_stride = step.output.width * pitch,
                   .pixel_stride = pitch};
      const int64_t size =
          round_up(plan_.batch * step.output.height * step.ring.row_stride, kLineFloats);
      step.offset = i % 2 == 0 ? 0 : -size;
      plan_.shared_scratch = std::max(plan_.shared_scratch, previous + size);
      previous = size;
    }
    for (int i = 1; i < count; i += 2) {
      plan_.steps[plan_.stages[i].last - 1].offset += plan_.shared_scratch;
    }
  }

  const Chain& chain_;
  int64_t threads_;
  ChainPlan plan_;
};

}  // namespace

ChainPlan plan_chain(const Chain& chain, int64_t batch, Size input, int64_t threads) {
  ChainPlan plan = Planner(chain, batch, input, threads).plan();
  if (plan.shared_scratch <= l2_floats() * threads) return plan;
  // Fewer images at a time keep what lies between stages nearer, and smaller.
  int64_t group = batch;
  if (batch % threads == 0 && plan.shared_scratch / batch >= l2_floats() / 8) {
    group = threads;
  } else if (plan.shared_scratch / batch >= l2_floats() / 2) {
    group = 1;
  }
  if (group < batch) plan = Planner(chain, group, input, threads).plan();
  plan.rounds = batch / group;
  return plan;
}

}  // namespace oarlock::cpu::conv
