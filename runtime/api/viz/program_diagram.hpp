// A program as a diagram.
#pragma once

#include <functional>

#include "api/viz/diagram.hpp"
#include "ir/program.hpp"

namespace oarlock::viz {

// The cells of an operation's row. Callers may add more.
enum Column : size_t { kOperator, kDetails, kResults, kLayer };

using Annotate = std::function<void(const ir::Operation&, Diagram::Row&)>;

Diagram diagram_of(const ir::Program& program, bool expand, const Annotate& annotate = {});

}  // namespace oarlock::viz
