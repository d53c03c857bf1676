// The reports for people.

#include <algorithm>
#include <cstdio>

#include "elements.hpp"
#include "oarlock/sdk/text.hpp"
#include "reports.hpp"

namespace oarlock::cli {
namespace {

using Row = std::vector<std::string>;

constexpr int64_t kValuesShown = 8;
// A longer cell pushes the rest of its own row along instead of widening every row.
constexpr size_t kWidestColumn = 40;

std::string number(const char* format, double value) {
  char text[32];
  std::snprintf(text, sizeof text, format, value);
  return text;
}

std::string mebibytes(size_t bytes) {
  return number("%.2f MiB", static_cast<double>(bytes) / 0x1p20);
}

// Names come from a model's file, and must not steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, '?');
  return text;
}

// `alignment` has < or > for each column.
std::string table(std::string_view alignment, const std::vector<Row>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      if (row[i].size() <= kWidestColumn) widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], row[i].size()), ' ');
      line += (alignment[i] == '>' ? padding + row[i] : row[i] + padding) + "  ";
    }
    text += printable(line.erase(line.find_last_not_of(' ') + 1)) + '\n';
  }
  return text;
}

std::string joined(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ", ") + part;
  return text;
}

std::string type_text(DType dtype, const Shape& shape) { return cat(dtype, AsShape{shape}); }

void add_tensors(std::vector<Row>& rows, const char* role, const std::vector<TensorInfo>& tensors) {
  for (const auto& [name, dtype, shape] : tensors) {
    rows.push_back({role, cat(name, ": ", type_text(dtype, shape))});
  }
}

struct ElementText {
  std::string operator()(std::complex<double> value) const {
    return number("%g", value.real()) + number("%+gj", value.imag());
  }
  std::string operator()(auto value) const { return cat(value); }
};

std::string first_values(const Tensor& tensor) {
  std::vector<std::string> values;
  for (int64_t i = 0; i < std::min(tensor.size(), kValuesShown); ++i) {
    values.push_back(std::visit(ElementText(), element_at(tensor, i)));
  }
  if (tensor.size() > kValuesShown) values.emplace_back("...");
  return joined(values);
}

std::string backend_text(const Placement& placed) {
  return placed.backend + (placed.is_fallback ? " (fallback)" : "");
}

std::string profile_table(const std::vector<ProfileRow>& profile, bool by_operation) {
  double total_ms = 0;
  for (const ProfileRow& row : profile) total_ms += row.ms;
  std::vector<Row> rows{
      {"ms", "share", "GFLOP/s", "GB/s", "calls", "operator", "backend", "kernel"}};
  if (by_operation) rows[0].insert(rows[0].end(), {"shapes", "layer"});
  for (const ProfileRow& row : profile) {
    rows.push_back({number("%.4f", row.ms), number("%.1f%%", 100 * row.ms / total_ms),
                    row.flops > 0 ? number("%.1f", row.gflops_per_second()) : "",
                    number("%.1f", row.gigabytes_per_second()), cat(row.calls), row.placement.op,
                    backend_text(row.placement), row.placement.kernel, row.shapes,
                    row.placement.location});
  }
  return table(">>>>><<<<<", rows) + '\n';
}

}  // namespace

std::string to_text(const RunReport& report) {
  std::vector<Row> rows;
  for (const auto& [name, tensor] : report.outputs) {
    rows.push_back({cat(name, ": ", type_text(tensor.dtype(), tensor.shape())),
                    report.with_values ? first_values(tensor) : ""});
  }
  return table("<<", rows);
}

std::string to_text(const InspectReport& report) {
  std::vector<Row> rows;
  add_tensors(rows, "input", report.inputs);
  add_tensors(rows, "output", report.outputs);
  rows.push_back(
      {"parameters", cat(report.parameter_count, ", ", mebibytes(report.parameter_bytes))});
  std::string text = table("<<", rows) + '\n';
  rows.clear();
  for (const auto& [name, count] : report.operators) {
    const bool is_unknown = std::ranges::binary_search(report.unknown_operators, name);
    rows.push_back({cat(count), name, is_unknown ? "(unknown)" : ""});
  }
  text += table("><<", rows);
  if (report.placement) {
    rows = {{"operator", "backend", "kernel", "layer"}};
    for (const Placement& placed : *report.placement) {
      rows.push_back({placed.op, backend_text(placed), placed.kernel, placed.location});
    }
    text += '\n' + table("<<<<", rows);
  }
  return report.text ? text + '\n' + *report.text : text;
}

std::string to_text(const BenchReport& report) {
  std::string text;
  if (report.profile) {
    text += profile_table(report.profile->operations, true);
    text += profile_table(report.profile->kernels, false);
  }
  const auto ms = [](double value) { return number("%.3f ms", value); };
  std::vector<Row> rows;
  add_tensors(rows, "input", report.inputs);
  rows.insert(rows.end(),
              {{"device", report.device},
               {"threads", cat(report.threads)},
               {"load", ms(report.load_ms)},
               {"first run", ms(report.first_run_ms)},
               {"median", cat(ms(report.median_ms), " of ", report.runs, " runs (min ",
                              ms(report.min_ms), ", p99 ", ms(report.p99_ms), ")")},
               {"memory", cat(mebibytes(report.working_bytes), " working, ",
                              mebibytes(report.peak_resident_bytes), " peak resident")}});
  return text + table("<<", rows);
}

std::string to_text(const CheckReport& report) {
  std::vector<Row> rows{{"output", "difference", cat("within ", report.tolerance)}};
  for (const auto& [name, difference, matches] : report.outputs) {
    rows.push_back({name, number("%.2g", difference), matches ? "yes" : "NO"});
  }
  std::string text = table("<><", rows);
  if (report.culprit) {
    const auto& [index, operation, difference] = *report.culprit;
    const std::string layer = operation.location.empty() ? "" : cat(" (", operation.location, ")");
    text += printable(cat("first to differ: ", operation.name, " #", index, layer, ", by ",
                          number("%.2g", difference))) +
            '\n';
  }
  return text;
}

std::string to_text(const PathsReport& report) {
  std::vector<Row> rows;
  for (const auto& [name, folder] : report.folders) rows.push_back({name, folder});
  return table("<<", rows);
}

std::string to_text(const PluginsReport& report) {
  std::string text;
  for (const PluginInfo& plugin : report) {
    const std::string title =
        plugin.name.empty() ? "" : cat(plugin.name, " ", plugin.version, "  ");
    std::vector<Row> rows;
    const auto add = [&](const char* label, const std::string& value) {
      if (!value.empty()) rows.push_back({"", label, value});
    };
    add("skipped", plugin.error);
    add("dialects", joined(plugin.dialects));
    add("formats", joined(plugin.formats));
    add("passes", joined(plugin.passes));
    add("backends", joined(plugin.backends));
    add("interfaces", joined(plugin.interfaces));
    add("options", joined(plugin.options));
    add("kernels", plugin.kernels.empty() ? "" : cat(plugin.kernels.size()));
    text += printable(title + plugin.path.string()) + '\n' + table("<<<", rows);
  }
  return report.empty() ? "no plugins were found\n" : text;
}

}  // namespace oarlock::cli
