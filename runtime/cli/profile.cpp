#include "profile.hpp"

#include <algorithm>
#include <tuple>

namespace oarlock::cli {
namespace {

// Sums rows that have the same names, in the order in which they first come.
std::vector<ProfileRow> merge(const std::vector<ProfileRow>& rows) {
  std::vector<ProfileRow> merged;
  std::map<std::vector<std::string>, size_t> positions;
  for (const ProfileRow& row : rows) {
    const Placement& placed = row.placement;
    const auto [position, is_new] = positions.try_emplace(
        {placed.op, placed.location, placed.backend, placed.kernel, row.shapes}, merged.size());
    if (is_new) merged.push_back({placed, row.shapes});
    ProfileRow& sum = merged[position->second];
    sum.calls += row.calls;
    sum.ms += row.ms;
    sum.flops += row.flops;
    sum.bytes += row.bytes;
  }
  return merged;
}

std::vector<ProfileRow> own_times(const std::vector<ProfileEvent>& events) {
  std::vector<ProfileRow> rows;
  std::vector<size_t> enclosing;
  for (const ProfileEvent& event : events) {
    const double ms = static_cast<double>(event.duration_ns) / 1e6;
    while (!enclosing.empty() && events[enclosing.back()].depth >= event.depth)
      enclosing.pop_back();
    if (!enclosing.empty()) rows[enclosing.back()].ms -= ms;
    enclosing.push_back(rows.size());
    rows.push_back({event.placement, event.shapes, 1, ms, event.flops, event.bytes});
  }
  return rows;
}

}  // namespace

std::vector<ProfileEvent> profile_run(const Session& session, const NamedTensors& inputs) {
  std::vector<ProfileEvent> events;
  session.run(inputs, {.profile = [&](const ProfileEvent& event) { events.push_back(event); }});
  std::ranges::stable_sort(events, {}, [](const ProfileEvent& event) {
    return std::tuple(event.start_ns, event.depth);
  });
  return events;
}

Profile profile(const Session& session, const NamedTensors& inputs, size_t runs) {
  std::vector<ProfileRow> rows;
  std::vector<std::vector<double>> times;
  for (size_t run = 0; run < runs; ++run) {
    rows = merge(own_times(profile_run(session, inputs)));
    // The same inputs take the same way through the model, unless it draws random numbers.
    if (times.size() != rows.size()) times.assign(rows.size(), {});
    for (size_t i = 0; i < rows.size(); ++i) times[i].push_back(rows[i].ms);
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    std::ranges::sort(times[i]);
    rows[i].ms = times[i][times[i].size() / 2];
  }
  Profile result{.operations = rows};
  for (ProfileRow& row : rows) row.placement.location = row.shapes = "";
  result.kernels = merge(rows);
  std::ranges::stable_sort(result.kernels, std::greater(), &ProfileRow::ms);
  return result;
}

}  // namespace oarlock::cli
