#include "device/recurrence.hpp"
#include "device/scalars.hpp"
#include "device/team.hpp"

namespace oarlock::gpu {
namespace {

constexpr int kMaxGates = 4;
// Up to here one multiprocessor rereads the weights from its cache faster than a launch starts.
constexpr int kMaxWeightsForOneBlock = 64 << 10;

// A team computes all gates of one hidden unit. Step -1 sets up the state. Several steps in one
// launch need a row of the batch to be in one block.
template <class T>
struct Recur : Recurrence {
  using Gates = Vector<T, kMaxGates>;
  static constexpr int kThreads = kTeamBlockThreads;

  Team team;
  Divisor blocks_per_row;
  int first_step, end_step;

  GPU_DEVICE void operator()() const {
    int row = block_x();
    const int first_unit = blocks_per_row.peel(row) * team.jobs_per_block();
    const int length = length_of(row);
    for (int step = first_step; step < end_step; ++step) {
      for (int base = first_unit; base < hidden;
           base += blocks_per_row.value * team.jobs_per_block()) {
        const int unit = base + job_of(team);
        const bool is_active = step >= 0 && step < length;
        const Gates kept = is_active ? from_state(row, lesser(unit, hidden - 1), step) : Gates{};
        if (unit >= hidden || member_of(team) != 0) continue;
        if (is_active) {
          advance(row, unit, step, is_reversed ? length - 1 - step : step, kept);
        } else if (step < 0) {
          const int at = row * hidden + unit;
          keep(row, unit, step, optional(h0, at), cell == Cell::kLstm ? optional(c0, at) : 0);
        } else {
          store<T>(y, (step * batch + row) * hidden + unit, 0);
        }
      }
      sync_block();
    }
  }

  static GPU_DEVICE T optional(Source values, int offset) {
    return values.data ? load<T>(values, offset) : 0;
  }

  GPU_DEVICE int length_of(int row) const {
    const int64_t length = lengths.data ? load<int64_t>(lengths, row) : steps;
    if (length >= 0 && length <= steps) return static_cast<int>(length);
    bad_length.raise(length, steps);
    return 0;
  }

  GPU_DEVICE T* h_after(int row, int step) const {
    return static_cast<T*>(state) + (3 * row + (step & 1)) * hidden;
  }
  GPU_DEVICE T* c_of(int row) const { return static_cast<T*>(state) + (3 * row + 2) * hidden; }

  GPU_DEVICE void keep(int row, int unit, int step, T next_h, T next_c) const {
    h_after(row, step)[unit] = next_h;
    c_of(row)[unit] = next_c;
    store(h, row * hidden + unit, next_h);
    store(c, row * hidden + unit, next_c);
  }

  // Gates that the cell lacks repeat its last.
  GPU_DEVICE int gate_row(int gate, int unit) const {
    return lesser(gate, gates - 1) * hidden + unit;
  }

  GPU_DEVICE Gates from_state(int row, int unit, int step) const {
    const T* previous = h_after(row, step - 1);
    Gates sums{};
    for (int column = member_of(team); column < hidden; column += team.size()) {
      int offsets[kMaxGates];
      GPU_UNROLL
      for (int i = 0; i < kMaxGates; ++i) offsets[i] = gate_row(i, unit) * hidden + column;
      Gates factors;
      load_batch(weights, offsets, factors.items);
      add_scaled(sums, previous[column], factors);
    }
    return combine_nearby(team, sums, [](const Gates& a, const Gates& b) { return a + b; });
  }

  GPU_DEVICE void advance(int row, int unit, int step, int time, Gates kept) const {
    const int position = time * batch + row;
    const Gates fed = each_lane<T, kMaxGates>([&](int i) {
      return element_at<T>(projected, position * gates * hidden + gate_row(i, unit)) +
             optional(input_bias, gate_row(i, unit));
    });
    kept = each_lane<T, kMaxGates>(
        [&](int i) { return kept[i] + optional(hidden_bias, gate_row(i, unit)); });
    const Gates gate = fed + kept;
    T next_h, next_c = 0;
    if (cell == Cell::kLstm) {
      next_c = sigmoid(gate[1]) * c_of(row)[unit] + sigmoid(gate[0]) * std::tanh(gate[2]);
      next_h = sigmoid(gate[3]) * std::tanh(next_c);
    } else if (cell == Cell::kGru) {
      const T candidate = std::tanh(fed[2] + sigmoid(gate[0]) * kept[2]);
      const T held = sigmoid(gate[1]);
      next_h = (1 - held) * candidate + held * h_after(row, step - 1)[unit];
    } else {
      next_h = cell == Cell::kTanh ? std::tanh(gate[0]) : maximum<T>(gate[0], 0);
    }
    keep(row, unit, step, next_h, next_c);
    store(y, position * hidden + unit, next_h);
  }
};

}  // namespace

void launch_recurrence(Stream& stream, const Recurrence& recurrence) {
  const int hidden = recurrence.hidden, steps = recurrence.steps;
  const bool in_one_launch = recurrence.gates * hidden * hidden <= kMaxWeightsForOneBlock;
  const Team team{in_one_launch ? 3 : kShuffleBits, 0};
  const Divisor blocks(in_one_launch ? 1 : divide_up(hidden, team.jobs_per_block()));
  const int steps_per_launch = in_one_launch ? steps + 1 : 1;
  with_float_type(recurrence.y.type, [&]<class T>(T) {
    for (int step = -1; step < steps; step += steps_per_launch) {
      launch(stream, {int64_t{recurrence.batch} * blocks.value},
             Recur<T>{recurrence, team, blocks, step, step + steps_per_launch});
    }
  });
}

}  // namespace oarlock::gpu
