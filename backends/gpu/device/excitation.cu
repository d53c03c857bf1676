#include "device/excitation.hpp"
#include "device/scalars.hpp"
#include "device/team.hpp"

namespace oarlock::gpu {
namespace {

constexpr int kBlockBits = 9;
static_assert(1 << kBlockBits == kTeamBlockThreads && 1 << kShuffleBits == Excitation::kSlice);

// Neighbouring threads take neighbouring channels of a slice.
GPU_DEVICE Team slice_team() { return {kBlockBits - kShuffleBits, kShuffleBits}; }

// Sums `term(i)` for i = first, first + step and so on, with several loads under way at once.
template <class Term>
GPU_DEVICE float sum_terms(int first, int end, int step, Term term) {
  constexpr int kBatch = 8;
  float sum = 0;
  for (; first < end; first += kBatch * step) {
    const auto terms =
        each_lane<float, kBatch>([&](int i) { return term(lesser(first + i * step, end - 1)); });
    GPU_UNROLL
    for (int i = 0; i < kBatch; ++i) sum += first + i * step < end ? terms[i] : 0;
  }
  return sum;
}

GPU_DEVICE float output_of(const Excitation::Dense& layer, int output, float sum) {
  return activated<1>(layer.activation, {layer.bias ? sum + layer.bias[output] : sum})[0];
}

struct Squeeze : Excitation {
  static constexpr int kThreads = kTeamBlockThreads;
  struct Shared {
    TeamMemory<float> team;
    float means[kSlice];
  };

  GPU_DEVICE void operator()(Shared& shared) const {
    const Team team = slice_team();
    const int image = block_x() / parts_per_image(), part = block_x() % parts_per_image();
    const int first_channel = part % slices() * kSlice;
    const int width = lesser(kSlice, channels - first_channel);
    const float* column = x + image * pixels * pitch + first_channel;
    const float sum = sum_terms(part / slices() * team.size() + member_of(team),
                                job_of(team) < width ? pixels : 0, pixel_splits * team.size(),
                                [&](int pixel) { return column[pixel * pitch + job_of(team)]; });
    const float mean = sum_all(team, shared.team, sum) / static_cast<float>(pixels);
    if (member_of(team) == 0) shared.means[job_of(team)] = mean;
    sync_block();
    if (thread_index() >= hidden.outputs) return;
    const float* weights = hidden.weights + first_channel * hidden.outputs + thread_index();
    parts[block_x() * hidden.outputs + thread_index()] = sum_terms(
        0, width, 1, [&](int i) { return shared.means[i] * weights[i * hidden.outputs]; });
  }
};

struct Excite : Excitation {
  static constexpr int kThreads = kTeamBlockThreads;
  struct Shared {
    TeamMemory<float> team;
    float units[kMaxHidden];
  };

  Team unit_team;
  Divisor gate_slices;

  GPU_DEVICE void operator()(Shared& shared) const {
    int image = block_x();
    const Team team = slice_team();
    const int channel = gate_slices.peel(image) * kSlice + job_of(team);
    compute_units(image, shared);
    const bool is_channel = channel < gate.outputs;
    const float part = sum_terms(
        member_of(team), is_channel ? hidden.outputs : 0, team.size(),
        [&](int i) { return shared.units[i] * gate.weights[i * gate.outputs + channel]; });
    const float sum = sum_all(team, shared.team, part);
    if (is_channel && member_of(team) == 0) {
      y[image * gate.outputs + channel] = output_of(gate, channel, sum) + shift;
    }
  }

  GPU_DEVICE void compute_units(int image, Shared& shared) const {
    const int unit = job_of(unit_team);
    const bool is_unit = unit < hidden.outputs;
    const float* own = parts + image * parts_per_image() * hidden.outputs;
    const float part =
        sum_terms(member_of(unit_team), is_unit ? parts_per_image() : 0, unit_team.size(),
                  [&](int i) { return own[i * hidden.outputs + unit]; });
    const float sum = sum_all(unit_team, shared.team, part);
    if (is_unit && member_of(unit_team) == 0) shared.units[unit] = output_of(hidden, unit, sum);
    sync_block();
  }
};

}  // namespace

void launch_excitation(Stream& stream, const Excitation& excitation) {
  const int64_t images = excitation.images;
  launch(stream, {images * excitation.parts_per_image()}, Squeeze{excitation});
  int unit_bits = 0;
  while (1 << unit_bits < excitation.hidden.outputs) ++unit_bits;
  const Divisor slices(divide_up(excitation.gate.outputs, Excitation::kSlice));
  launch(stream, {images * slices.value},
         Excite{excitation, {kBlockBits - unit_bits, unit_bits}, slices});
}

}  // namespace oarlock::gpu
