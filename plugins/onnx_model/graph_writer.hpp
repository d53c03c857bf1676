// Appends ONNX nodes to a graph, and knows the name that each value of the program has there.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "model.pb.h"
#include "oarlock/sdk/ir.hpp"

namespace oarlock::onnx_model {

using namespace sdk;

inline constexpr int64_t kWrittenOpset = 20;

// Of a value in the file. An omitted operand's is empty.
using Name = std::string;
using Names = std::vector<Name>;

struct Setting {
  const char* name;
  std::variant<int64_t, double, std::string_view, Dims> value;
};
using Settings = std::vector<Setting>;

// 0, 1 and so on.
Dims all_axes(size_t rank);
// The order of axes after one has moved.
Dims moving_axis(size_t rank, size_t from, size_t to);

class GraphWriter {
 public:
  // No input or output may start with `prefix`.
  GraphWriter(wire::Graph& graph, std::string prefix);
  // For a subgraph, the attribute `name` of `node`.
  GraphWriter(GraphWriter& outer, wire::Node& node, const char* name);

  wire::Node& add_node(const char* op_type, const Names& inputs, const Settings& settings,
                       size_t output_count);
  Name operator()(const char* op_type, const Names& inputs, const Settings& settings = {});
  Name cast(const Name& x, DType dtype);
  Name ints(const Dims& values);
  Name floats(std::span<const float> values);
  Name scalar(DType dtype, double value);
  Name transpose(const Name& x, const Dims& perm);

  // Transposes are written only when they are needed, so those around image operators cancel.
  Name name_of(Value value, const Dims& perm);
  Name name_of(Value value) { return value ? name_of(value, all_axes(value.rank())) : ""; }
  Names names_of(std::span<const Value> values);
  // The value is that transpose of `name`.
  void define(Value value, const Name& name, const Dims& perm);
  void define(Value value, const Name& name) { define(value, name, all_axes(value.rank())); }

  // An empty name is replaced by a new one.
  Name add_input(Name name, DType dtype, Ints dims, bool is_list = false);
  void add_output(Name name, const Name& source, DType dtype, Ints dims, bool is_list = false);
  Name add_input(Type type);
  void add_output(const Name& source, Type type);

 private:
  struct Definition {
    Name name;
    Dims perm;
  };

  Name new_name();
  Name add_initializer(DType dtype, Ints dims, std::string bytes);
  Name add_constant(Tensor tensor, const Dims& perm);

  GraphWriter& root_;
  wire::Graph& graph_;
  std::map<std::pair<Name, std::string>, Name> transposes_;
  // Only the root's are used.
  std::string prefix_;
  size_t name_count_ = 0;
  std::map<const oar_value*, Definition> definitions_;
  std::map<std::pair<const oar_value*, std::string>, Name> constants_;
  std::map<std::string, Name> small_initializers_;
};

}  // namespace oarlock::onnx_model
