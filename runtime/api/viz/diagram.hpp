// A graph whose nodes are rows of text, and its form in Graphviz's language.
#pragma once

#include <string>
#include <vector>

namespace oarlock::viz {

namespace colour {
inline constexpr const char* kPlain = "#ffffff";
inline constexpr const char* kPort = "#dbeafe";
inline constexpr const char* kWeight = "#dcfce7";
inline constexpr const char* kFaint = "#f1f5f9";
inline constexpr const char* kWarning = "#fef08a";
inline constexpr const char* kAlarm = "#fca5a5";
}  // namespace colour

// All text may hold any bytes.
struct Diagram {
  struct Cell {
    enum Style { kTitle, kText, kAside, kNumber };

    std::string text;
    Style style = kText;
    std::string fill;  // If not the row's.
  };
  struct Row {
    std::vector<Cell> cells;
    std::string fill = colour::kPlain;
    size_t frame = 0;
    bool stands_alone = false;
  };
  struct Link {
    size_t from;
    size_t to;
    bool is_faint = false;
  };
  // A labelled outline round rows and frames. Frame 0 is the whole.
  struct Frame {
    std::string label;
    size_t parent = 0;
  };

  size_t add(Row row) {
    rows.push_back(std::move(row));
    return rows.size() - 1;
  }

  std::vector<Row> rows;
  std::vector<Link> links;
  std::vector<Frame> frames{{}};
  bool arrows_point_back = false;
  bool joins_runs = true;  // Rows that follow one another without a fork make one table.
};

std::string to_dot(Diagram diagram);

}  // namespace oarlock::viz
