#include "api/viz/diagram.hpp"

#include <algorithm>
#include <tuple>

#include "oarlock/sdk/text.hpp"

namespace oarlock::viz {
namespace {

constexpr size_t kLongestText = 60;  // Characters.
constexpr size_t kLongestRun = 48;
constexpr size_t kNone = SIZE_MAX;

// The bytes of the first character if it is valid UTF-8 that XML allows and that prints; else 0.
size_t printable_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return first >= ' ' && first != 0x7f ? 1 : 0;
  const size_t length = first >= 0xf8   ? 0
                        : first >= 0xf0 ? 4
                        : first >= 0xe0 ? 3
                        : first >= 0xc0 ? 2
                                        : 0;
  if (length == 0 || length > text.size()) return 0;
  uint32_t code = first & (0x7fU >> length);
  for (const unsigned char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr uint32_t kLowest[] = {0, 0, 0xa0, 0x800, 0x10000};
  const bool is_reserved = (code >= 0xd800 && code < 0xe000) || (code & 0xfffe) == 0xfffe;
  return code >= kLowest[length] && code < 0x110000 && !is_reserved ? length : 0;
}

// For an HTML-like label, in which Graphviz still expands \N and its kin.
std::string escaped(std::string_view text) {
  std::string out;
  for (size_t count = 0; !text.empty(); ++count) {
    if (count == kLongestText) return out + "…";
    const size_t length = printable_length(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    if (length == 0) {
      out += {'\\', '\\', 'x', "0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    } else if (byte == '\\') {
      out += "\\\\";
    } else if (std::string_view("&<>\"]").find(text[0]) != std::string_view::npos) {
      out += cat("&#", int{byte}, ";");
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

std::string cell_text(const Diagram::Cell& cell) {
  // Graphviz refuses a font element that holds only spaces.
  if (cell.text.find_first_not_of(' ') == std::string::npos) return "";
  const std::string text = escaped(cell.text);
  if (cell.style == Diagram::Cell::kTitle) return cat("<b>", text, "</b>");
  return cell.style == Diagram::Cell::kAside ? cat("<font color=\"#64748b\">", text, "</font>")
                                             : text;
}

class Writer {
 public:
  explicit Writer(Diagram diagram) : diagram_(std::move(diagram)), box_of_(diagram_.rows.size()) {
    const auto ends = [](const Diagram::Link& link) { return std::tuple(link.from, link.to); };
    std::ranges::stable_sort(diagram_.links, {}, ends);
    diagram_.links.erase(std::ranges::unique(diagram_.links, {}, ends).begin(),
                         diagram_.links.end());
    form_boxes();
  }

  std::string write() {
    out_ =
        "digraph {\n"
        "graph [fontname=\"Helvetica\", fontsize=11, labeljust=l, ranksep=0.22, nodesep=0.3];\n"
        "node [fontname=\"Helvetica\", fontsize=10, shape=plain];\n";
    out_ += cat("edge [color=\"#475569\", arrowsize=0.6, dir=",
                diagram_.arrows_point_back ? "back" : "forward", "];\n");
    write_frame(0);
    for (const Diagram::Link& link : diagram_.links) {
      const size_t from = box_of_[link.from], to = box_of_[link.to];
      if (from == to) continue;
      // Keeps the main path straight. Links that skip part of it would pull it ever further aside.
      const char* weight = to == from + 1 ? " [weight=8]" : "";
      out_ += cat("n", from, " -> n", to,
                  link.is_faint ? " [style=dashed, color=\"#94a3b8\"]" : weight, ";\n");
    }
    return out_ + "}\n";
  }

 private:
  // Links enter a box only at its first row and leave it only from its last.
  void form_boxes() {
    const std::vector<Diagram::Row>& rows = diagram_.rows;
    std::vector<size_t> entering(rows.size()), leaving(rows.size()), source(rows.size(), kNone);
    for (const Diagram::Link& link : diagram_.links) {
      ++leaving[link.from];
      ++entering[link.to];
      source[link.to] = link.from;
    }
    for (size_t row = 0; row < rows.size(); ++row) {
      const size_t before = source[row];
      const bool continues = diagram_.joins_runs && entering[row] == 1 && before < row &&
                             leaving[before] == 1 && rows[before].frame == rows[row].frame &&
                             !rows[before].stands_alone && !rows[row].stands_alone &&
                             boxes_[box_of_[before]].size() < kLongestRun;
      if (!continues) boxes_.emplace_back();
      box_of_[row] = continues ? box_of_[before] : boxes_.size() - 1;
      boxes_[box_of_[row]].push_back(row);
    }
  }

  void write_frame(size_t frame) {
    for (size_t box = 0; box < boxes_.size(); ++box) {
      if (diagram_.rows[boxes_[box][0]].frame == frame) write_box(box);
    }
    for (size_t inner = frame + 1; inner < diagram_.frames.size(); ++inner) {
      if (diagram_.frames[inner].parent != frame) continue;
      out_ += cat("subgraph cluster_", inner, " {\nstyle=rounded; color=\"#7c3aed\"; label=< ",
                  escaped(diagram_.frames[inner].label), ">;\n");
      write_frame(inner);
      out_ += "}\n";
    }
  }

  void write_box(size_t box) {
    std::vector<bool> is_used;
    for (const size_t row : boxes_[box]) {
      const std::vector<Diagram::Cell>& cells = diagram_.rows[row].cells;
      is_used.resize(std::max(is_used.size(), cells.size()));
      for (size_t i = 0; i < cells.size(); ++i)
        is_used[i] = is_used[i] || i == 0 || !cells[i].text.empty();
    }
    out_ += cat(
        "n", box,
        R"( [label=<<table color="#94a3b8" cellborder="0" cellspacing="0" cellpadding="3">)", "\n");
    for (const size_t index : boxes_[box]) {
      Diagram::Row& row = diagram_.rows[index];
      row.cells.resize(is_used.size());
      out_ += "<tr>";
      for (size_t i = 0; i < row.cells.size(); ++i) {
        const Diagram::Cell& cell = row.cells[i];
        if (!is_used[i]) continue;
        out_ += cat("<td align=\"", cell.style == Diagram::Cell::kNumber ? "right" : "left",
                    "\" bgcolor=\"", cell.fill.empty() ? row.fill : cell.fill, "\">",
                    cell_text(cell), "</td>");
      }
      out_ += "</tr>\n";
    }
    out_ += "</table>>];\n";
  }

  Diagram diagram_;
  std::vector<std::vector<size_t>> boxes_;
  std::vector<size_t> box_of_;
  std::string out_;
};

}  // namespace

std::string to_dot(Diagram diagram) { return Writer(std::move(diagram)).write(); }

}  // namespace oarlock::viz
