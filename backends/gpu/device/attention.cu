// A block takes 16 queries through the keys, 32 at a time, and rescales its sums whenever it meets
// a greater score. Each group of 32 threads has four queries: a thread scores one key, and then
// sums some columns of the values.
#include "device/attention.hpp"
#include "device/scalars.hpp"
#include "device/team.hpp"

namespace oarlock::gpu {
namespace {

struct Attend : Attention {
  static constexpr int kThreads = 128;
  static constexpr int kKeys = kMinWarpSize;
  static constexpr int kGroups = kThreads / kKeys;
  static constexpr int kQueries = 4 * kGroups;
  static constexpr int kColumnsPerThread = kMaxDepth / kKeys;

  // The spare quad puts neighbouring rows in different banks.
  using Row = Quad[kMaxDepth / 4 + 1];
  struct Shared {
    Row q[kQueries], k[kKeys], v[kKeys];
    Quad weights[kGroups][kKeys];
  };
  // Each lane of a quad belongs to one of the group's queries.
  struct Progress {
    Quad greatest, total;
    Quad sums[kColumnsPerThread];
  };

  Divisor query_tiles;

  static GPU_DEVICE int group() { return thread_index() / kKeys; }
  static GPU_DEVICE int member() { return thread_index() % kKeys; }
  static GPU_DEVICE Team group_team() { return {kShuffleBits, 0}; }

  GPU_DEVICE void operator()(Shared& shared) const {
    int head = block_x();
    const int first_query = query_tiles.peel(head) * kQueries;
    const int query = first_query + 4 * group();
    const auto at = heads.locate(head);
    stage(q, at.of[0], first_query, queries, depth, shared.q);
    Progress progress{repeated<float, 4>(-infinity<float>())};
    for (int first_key = 0; first_key < keys; first_key += kKeys) {
      stage(k, at.of[1], first_key, keys, depth, shared.k);
      stage(v, at.of[2], first_key, keys, value_depth, shared.v);
      sync_block();
      const Quad scores = score(shared, at.of[3], query, first_key + member());
      shared.weights[group()][member()] = weigh(scores, progress);
      sync_block();
      add_values(shared, progress);
      sync_block();
    }
    write(at.of[4], query, progress);
  }

  // Zeros fill the rows past the end, and each row up to a multiple of 32 columns.
  template <int kRows>
  static GPU_DEVICE void stage(const StridedMatrix<const float>& matrix, int start, int first_row,
                               int rows, int columns, Row (&tile)[kRows]) {
    for (int column = member(); column - member() < columns; column += kKeys) {
      const auto values = each_lane<float, kRows / kGroups>([&](int i) {
        const int row = first_row + group() + i * kGroups;
        return row < rows && column < columns ? matrix.at(start, row, column) : 0;
      });
      GPU_UNROLL
      for (int i = 0; i < kRows / kGroups; ++i) {
        tile[group() + i * kGroups][column / 4][column % 4] = values[i];
      }
    }
  }

  GPU_DEVICE Quad score(const Shared& shared, int mask_start, int query, int key) const {
    if (key >= keys) return repeated<float, 4>(-infinity<float>());
    Quad products[4] = {};
    for (int quad = 0; 4 * quad < depth; ++quad) {
      const Quad own = shared.k[member()][quad];
      GPU_UNROLL
      for (int i = 0; i < 4; ++i) products[i] = products[i] + own * shared.q[4 * group() + i][quad];
    }
    return each_lane<float, 4>([&](int i) {
      const Quad& p = products[i];
      const float bias = mask.data ? mask.at(mask_start, lesser(query + i, queries - 1), key) : 0;
      return scale * ((p[0] + p[1]) + (p[2] + p[3])) + bias;
    });
  }

  static GPU_DEVICE Quad weigh(const Quad& scores, Progress& progress) {
    const auto greatest_of = [](const Quad& a, const Quad& b) {
      return each_lane<float, 4>([&](int i) { return maximum(a[i], b[i]); });
    };
    const Quad greatest =
        greatest_of(progress.greatest, combine_nearby(group_team(), scores, greatest_of));
    // While every key so far is masked out, all weights are zero.
    const auto relative = [&](const Quad& values) {
      return each_lane<float, 4>([&](int i) {
        return std::exp(values[i] - (greatest[i] == -infinity<float>() ? 0 : greatest[i]));
      });
    };
    const Quad weights = relative(scores), decay = relative(progress.greatest);
    progress.greatest = greatest;
    progress.total = progress.total * decay + weights;
    GPU_UNROLL
    for (int j = 0; j < kColumnsPerThread; ++j) progress.sums[j] = progress.sums[j] * decay;
    return weights;
  }

  GPU_DEVICE void add_values(const Shared& shared, Progress& progress) const {
    for (int key = 0; key < kKeys; ++key) {
      const Quad weights = shared.weights[group()][key];
      GPU_UNROLL
      for (int j = 0; j < kColumnsPerThread; ++j) {
        const int column = member() + j * kKeys;
        if (j * kKeys >= value_depth) break;
        add_scaled(progress.sums[j], shared.v[key][column / 4][column % 4], weights);
      }
    }
  }

  GPU_DEVICE void write(int start, int query, const Progress& progress) const {
    const Quad total = combine_nearby(group_team(), progress.total,
                                      [](const Quad& a, const Quad& b) { return a + b; });
    GPU_UNROLL
    for (int j = 0; j < kColumnsPerThread; ++j) {
      const int column = member() + j * kKeys;
      GPU_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (query + i >= queries || column >= value_depth) continue;
        y.at(start, query + i, column) = keys == 0 ? 0 : progress.sums[j][i] / total[i];
      }
    }
  }
};

}  // namespace

void launch_attention(Stream& stream, const Attention& attention) {
  const Divisor tiles(divide_up(attention.queries, Attend::kQueries));
  launch(stream, {int64_t{attention.heads.count} * tiles.value}, Attend{attention, tiles});
}

}  // namespace oarlock::gpu
