// Pictures of programs and of backward graphs.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "oarlock/session.hpp"

namespace oarlock::viz {

class OARLOCK_API Picture {
 public:
  explicit Picture(std::function<std::string()> write_dot) : write_dot_(std::move(write_dot)) {}

  std::string dot() const { return write_dot_(); }
  // This, and saving in any format but DOT, runs Graphviz's `dot` from the PATH.
  std::string svg() const;
  // Atomically. The path ends in .dot, .svg, .png or .pdf.
  void save(const std::filesystem::path& path) const;

 private:
  std::function<std::string()> write_dot_;
};

struct DrawOptions {
  // Gives every operation a box of its own, constants too. Otherwise a run of operations without a
  // fork is one table, and constants are named in the rows that use them.
  bool expand = false;
};

OARLOCK_API Picture draw(const Program& program, const DrawOptions& options = {});
// What the session runs, and on which backend. With inputs it is run, and the picture also has the
// shapes and the time of each operation.
OARLOCK_API Picture draw(const Session& session, const NamedTensors& inputs = {},
                         const DrawOptions& options = {});
// The backward graph of these tensors. While the picture lives it notes the norm of each gradient
// that `backward` passes, and the first NaN. Of an earlier `backward` it knows the leaves' `grad`.
OARLOCK_API Picture draw(const std::vector<Tensor>& tensors, const DrawOptions& options = {});

}  // namespace oarlock::viz
