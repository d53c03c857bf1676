#include "device/lanes.hpp"
#include "device/scalars.hpp"
#include "device/team.hpp"

namespace oarlock::gpu {
namespace {

// A thread's part of its lane. A thread past the last lane has no elements, but still takes part
// in its block's shuffles and barriers.
template <class T>
class Member {
 public:
  GPU_DEVICE explicit Member(const Lanes& lanes) : lanes_(lanes) {
    const int lane = block_x() * lanes.team.jobs_per_block() + job_of(lanes.team);
    has_lane_ = lane < lanes.across.count;
    start_ = lanes.across.locate(has_lane_ ? lane : 0);
  }

  GPU_DEVICE int length() const { return has_lane_ ? lanes_.along.count : 0; }
  GPU_DEVICE bool leads() const { return has_lane_ && member_of(lanes_.team) == 0; }
  GPU_DEVICE int result_offset() const { return start_.of[1]; }

  GPU_DEVICE Offsets<3> locate(int index) const {
    Offsets<3> at = lanes_.along.locate(index);
    GPU_UNROLL
    for (int i = 0; i < 3; ++i) at.of[i] += start_.of[i];
    return at;
  }

  // Calls `visit(value, index, offsets)`, with several loads under way at once.
  template <class Visit>
  GPU_DEVICE void for_each(Visit visit) const {
    constexpr int kBatch = 4;
    const int step = grid_y() * lanes_.team.size();
    for (int first = block_y() * lanes_.team.size() + member_of(lanes_.team); first < length();
         first += kBatch * step) {
      Offsets<3> at[kBatch];
      int sources[kBatch];
      T values[kBatch];
      GPU_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        at[i] = locate(lesser(first + i * step, length() - 1));
        sources[i] = at[i].of[0];
      }
      load_batch(lanes_.x, sources, values);
      GPU_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        if (first + i * step < length()) visit(values[i], first + i * step, at[i]);
      }
    }
  }

  // Every member gets the combination of `term(value)` over the team's elements.
  template <class Term>
  GPU_DEVICE T total(TeamMemory<T>& memory, Opcode how, T initial, Term term) const {
    const auto combine = [&](T a, T b) { return combined(how, a, b); };
    for_each([&](T value, int, const Offsets<3>&) { initial = combine(initial, term(value)); });
    return combine_all(lanes_.team, memory, initial, combine);
  }

 private:
  const Lanes& lanes_;
  bool has_lane_;
  Offsets<3> start_;
};

template <class T>
struct Reduce : Reduction {
  static constexpr int kThreads = kTeamBlockThreads;
  using Shared = TeamMemory<T>;

  GPU_DEVICE void operator()(Shared& shared) const {
    const Member<T> member(*this);
    const T total = member.total(shared, how, from_double<T>(initial), [](T v) { return v; });
    if (member.leads()) store(y, member.result_offset() + block_y(), total / T(divisor));
  }
};

template <class T>
struct FindExtreme : Search {
  struct Candidate {
    T value;
    int index;  // Negative for none.
  };
  static constexpr int kThreads = kTeamBlockThreads;
  using Shared = TeamMemory<Candidate>;

  GPU_DEVICE Candidate better(Candidate a, Candidate b) const {
    if (a.index < 0 || b.index < 0) return a.index < 0 ? b : a;
    if (is_nan(a.value) != is_nan(b.value)) return is_nan(a.value) ? a : b;
    if (is_nan(a.value) || a.value == b.value) return a.index < b.index ? a : b;
    return (a.value > b.value) == wants_greatest ? a : b;
  }

  GPU_DEVICE void operator()(Shared& shared) const {
    const Member<T> member(*this);
    Candidate best{0, -1};
    member.for_each(
        [&](T value, int index, const Offsets<3>&) { best = better(best, {value, index}); });
    best = combine_all(team, shared, best, [&](Candidate a, Candidate b) { return better(a, b); });
    if (member.leads()) set_element<int64_t>(y.data, member.result_offset(), best.index);
  }
};

// Each member takes a run of the lane, and starts from the total of the runs before it.
template <class T>
struct RunningTotal : Scan {
  static constexpr int kThreads = kTeamBlockThreads;
  using Shared = TeamMemory<T>;

  GPU_DEVICE void operator()(Shared& shared) const {
    const Member<T> member(*this);
    const int run = (along.count + team.size() - 1) >> team.bits;
    const int first = member_of(team) * run;
    const int end = lesser(first + run, member.length());
    const auto locate = [&](int i) { return member.locate(is_reversed ? along.count - 1 - i : i); };
    T total = neutral();
    for (int i = first; i < end; ++i) total = combined(how, total, load<T>(x, locate(i).of[0]));
    total = total_before(shared, total);
    for (int i = first; i < end; ++i) {
      const Offsets<3> at = locate(i);
      const T next = combined(how, total, load<T>(x, at.of[0]));
      store(y, at.of[1], is_exclusive ? total : next);
      total = next;
    }
  }

  GPU_DEVICE T neutral() const { return how == Opcode::kAdd ? 0 : 1; }

  GPU_DEVICE T total_before(Shared& shared, T own) const {
    const auto of_earlier_member = [&](int distance) {
      shared.values[thread_index()] = own;
      sync_block();
      const T value = member_of(team) < distance
                          ? neutral()
                          : shared.values[thread_index() - (distance << team.shift)];
      sync_block();
      return value;
    };
    for (int distance = 1; distance < team.size(); distance *= 2) {
      own = combined(how, of_earlier_member(distance), own);
    }
    return of_earlier_member(1);
  }
};

template <class T>
struct Exponentiate : Softmax {
  static constexpr int kThreads = kTeamBlockThreads;
  using Shared = TeamMemory<T>;

  GPU_DEVICE void operator()(Shared& shared) const {
    const Member<T> member(*this);
    const T greatest = member.total(shared, Opcode::kMax, -infinity<T>(), [](T v) { return v; });
    const T sum =
        member.total(shared, Opcode::kAdd, 0, [&](T v) { return std::exp(v - greatest); });
    const T norm = is_log ? std::log(sum) : 1 / sum;
    member.for_each([&](T value, int, const Offsets<3>& at) {
      store(y, at.of[1], is_log ? value - greatest - norm : std::exp(value - greatest) * norm);
    });
  }
};

template <class T>
struct Normalise : Normalisation {
  static constexpr int kThreads = kTeamBlockThreads;
  using Shared = TeamMemory<T>;

  GPU_DEVICE void operator()(Shared& shared) const {
    const Member<T> member(*this);
    const auto mean_of = [&](auto term) {
      return member.total(shared, Opcode::kAdd, 0, term) / T(along.count);
    };
    // Measured from one of the elements, a large common offset costs no digits.
    const T origin = load<T>(x, member.locate(0).of[0]);
    const T mean = mean_of([&](T v) { return v - origin; });
    const auto centred = [&](T v) { return v - origin - mean; };
    const T variance = mean_of([&](T v) { return centred(v) * centred(v); });
    const T factor = 1 / std::sqrt(variance + T(epsilon));
    member.for_each([&](T value, int, const Offsets<3>& at) {
      value = centred(value) * factor;
      if (scale.data) value *= load<T>(scale, at.of[2]);
      if (bias.data) value += load<T>(bias, at.of[2]);
      store(y, at.of[1], value);
    });
  }
};

}  // namespace

void launch_reduction(Stream& stream, const Reduction& reduction) {
  with_number_type(reduction.x.type, [&]<class T>(T) {
    launch(stream, {reduction.blocks(), reduction.splits}, Reduce<T>{reduction});
  });
}

void launch_search(Stream& stream, const Search& search) {
  with_number_type(search.x.type,
                   [&]<class T>(T) { launch(stream, {search.blocks()}, FindExtreme<T>{search}); });
}

void launch_scan(Stream& stream, const Scan& scan) {
  if (holds_floats(scan.x.type)) return launch(stream, {scan.blocks()}, RunningTotal<double>{scan});
  launch(stream, {scan.blocks()}, RunningTotal<int64_t>{scan});
}

void launch_softmax(Stream& stream, const Softmax& softmax) {
  with_float_type(softmax.x.type, [&]<class T>(T) {
    launch(stream, {softmax.blocks()}, Exponentiate<T>{softmax});
  });
}

void launch_normalisation(Stream& stream, const Normalisation& normalisation) {
  with_float_type(normalisation.x.type, [&]<class T>(T) {
    launch(stream, {normalisation.blocks()}, Normalise<T>{normalisation});
  });
}

}  // namespace oarlock::gpu
