// Appends legacy operators and variables to a program, and keeps what each open block uses of the
// blocks around it, which its operator must list.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "oarlock/sdk/ir.hpp"
#include "wire.hpp"

namespace oarlock::pdmodel {

using Names = std::vector<std::string>;
using Slots = std::vector<std::pair<std::string_view, Names>>;

void set_attribute(wire::Operator& op, std::string_view name, Kind kind, const Literal& value);

class BlockWriter {
 public:
  struct Closed {
    int32_t index;
    Names reads;
    Names writes;
  };

  // No temporary gets one of the reserved names.
  BlockWriter(wire::Program& program, std::set<std::string> reserved);

  void open_block();
  Closed close_block();

  // In the innermost open block. A name that it has already is left alone.
  wire::Variable& declare(const std::string& name, VariableKind kind);
  wire::Variable& declare(const std::string& name, sdk::Type type);
  std::string temporary(VariableKind kind);
  std::string temporary(sdk::Type type);

  wire::Operator& append(std::string_view type, const Slots& inputs, const Slots& outputs);
  void add_variable_attribute(wire::Operator& op, std::string_view name, const Names& variables,
                              bool is_list);

 private:
  struct Open {
    wire::Block* block;
    std::unordered_map<std::string, wire::Variable*> declared;
    std::set<std::string> outer_reads;
    std::set<std::string> outer_writes;
  };

  std::string fresh_name();
  void note(const Names& names, std::set<std::string>& outer);

  wire::Program& program_;
  std::set<std::string> reserved_;
  std::vector<Open> open_;
  int64_t next_temporary_ = 0;
};

}  // namespace oarlock::pdmodel
