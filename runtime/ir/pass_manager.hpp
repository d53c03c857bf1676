// Choosing passes and running them.
#pragma once

#include <string>
#include <vector>

#include "ir/builder.hpp"

namespace oarlock::ir {

struct PassRecord {
  std::string name;
  std::string backend;  // Empty if it serves every backend.
  oar_pass_def def;     // For its stage, order, flags and function.
};

class PassManager {
 public:
  // `selection` is the "passes" option.
  PassManager(std::vector<const PassRecord*> available, std::string_view backend,
              std::string_view selection);

  // Binds parameters, lowers, and runs the selected passes of every stage.
  void run_pipeline(Builder& builder) const;
  // Any available pass, or the core's "lower" or "decompose".
  void run(std::string_view name, Builder& builder) const;

 private:
  const PassRecord& find(std::string_view name) const;

  std::vector<const PassRecord*> available_;
  std::vector<const PassRecord*> selected_;
};

}  // namespace oarlock::ir
