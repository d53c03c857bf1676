// A legacy program with its variables' names resolved, and with what SSA construction must know in
// advance: where each variable is read and which ones each block assigns.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "fields.hpp"
#include "wire.hpp"

namespace oarlock::pdmodel {

using VariableId = int64_t;

// A filled slot, or an attribute that names variables.
struct Port {
  std::string_view name;
  std::vector<VariableId> variables;
  bool is_list_attribute = false;
};

struct Scope;

struct Node {
  std::string_view type;
  const Rule* rule = nullptr;
  std::vector<StoredAttribute> attributes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;  // Without the state that only training updates.
  const Scope* body = nullptr;

  // Null if absent.
  const StoredAttribute* attribute(std::string_view name) const;
};

// Positions count operators in the order of a walk that enters each sub-block.
struct Scope {
  std::vector<Node> nodes;
  std::vector<VariableId> declared;
  std::vector<VariableId> assigned;  // Sub-blocks included.
  size_t begin = 0;
  size_t end = 0;
};

struct VariableInfo {
  std::string_view name;
  const wire::Variable* desc;  // An empty one if no block declares the variable.
  size_t first_read = std::numeric_limits<size_t>::max();
  size_t last_read = 0;

  int32_t kind() const { return desc->type().kind(); }
  bool is_read() const { return first_read <= last_read; }
  bool is_read_outside(const Scope& scope) const {
    return is_read() && (first_read < scope.begin || last_read >= scope.end);
  }
};

// Borrows the file's bytes.
struct Graph {
  explicit Graph(std::string_view file);
  Graph(const Graph&) = delete;

  google::protobuf::Arena arena;  // Holds the variables' descriptions.
  std::vector<Scope> scopes;      // The first is the program's body.
  std::vector<VariableInfo> variables;
  bool has_loops = false;
};

// The slot's variables, or none.
const Port* find_port(const std::vector<Port>& ports, std::string_view name);

}  // namespace oarlock::pdmodel
