// Giving each operation a kernel: the chosen backend's, else those of its decomposition, else a
// host backend's.
#pragma once

#include <unordered_map>

#include "exec/backend.hpp"

namespace oarlock::exec {

struct Placed {
  std::unique_ptr<Kernel> kernel;
  // Its results decide shapes, so it runs on the host while a plan is made.
  bool is_shape_arithmetic = false;
  bool is_fallback = false;
};

using Placements = std::unordered_map<const Operation*, Placed>;

// For exporters.
struct PlacementOptions {
  bool keeps_constants = false;
  std::vector<std::string> decomposed;  // Even where they have a kernel.
};

// Edits the program, and frees the constants that kernels have packed.
Placements place(Builder& builder, const Backends& backends, bool strict,
                 const PlacementOptions& options);

// Not those that the operation's kernel compiles.
inline std::span<Region* const> regions_that_run(const Operation& op) {
  return std::span(op.regions)
      .first(op.info.traits & OAR_TRAIT_COMPILED_REGIONS ? 0 : op.regions.size());
}

// Whether the sizes of the results are known only once the kernel has run.
bool has_dynamic_results(const Operation& op);

}  // namespace oarlock::exec
