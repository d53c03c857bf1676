#include "graph_writer.hpp"

#include <algorithm>

#include "oarlock/onnx/dtypes.hpp"

namespace oarlock::onnx_model {
namespace {

// The transpose `first`, and then `second`.
Dims compose(Ints first, const Dims& second) {
  Dims perm;
  for (const int64_t axis : second) perm.push_back(first[axis]);
  return perm;
}

void describe(wire::Port& port, const Name& name, DType dtype, Ints dims, bool is_list) {
  port.set_name(name);
  wire::Type* type = port.mutable_type();
  if (is_list) type = type->mutable_sequence()->mutable_element();
  type->mutable_tensor()->set_element_type(onnx::element_type_of(dtype));
  wire::Type::Shape& shape = *type->mutable_tensor()->mutable_shape();
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    wire::Type::Dim& dim = *shape.add_dims();
    if (dims[axis] != kUnknownDim) {
      dim.set_size(dims[axis]);
    } else if (!is_list) {
      dim.set_symbol(cat(name, "_dim", axis));
    }
  }
}

wire::Graph& add_subgraph(wire::Node& node, const char* name) {
  wire::Attribute& attribute = *node.add_attributes();
  attribute.set_name(name);
  attribute.set_kind(wire::Attribute::GRAPH);
  attribute.mutable_graph()->set_name(name);
  return *attribute.mutable_graph();
}

void store(const Setting& setting, wire::Attribute& attribute) {
  attribute.set_name(setting.name);
  if (const auto* integer = std::get_if<int64_t>(&setting.value)) {
    attribute.set_kind(wire::Attribute::INTEGER);
    attribute.set_integer(*integer);
  } else if (const auto* real = std::get_if<double>(&setting.value)) {
    attribute.set_kind(wire::Attribute::REAL);
    attribute.set_real(static_cast<float>(*real));
  } else if (const auto* text = std::get_if<std::string_view>(&setting.value)) {
    attribute.set_kind(wire::Attribute::TEXT);
    attribute.set_text(std::string(*text));
  } else {
    attribute.set_kind(wire::Attribute::INTEGERS);
    for (const int64_t entry : std::get<Dims>(setting.value)) attribute.add_integers(entry);
  }
}

}  // namespace

Dims all_axes(size_t rank) {
  Dims axes;
  while (axes.size() < rank) axes.push_back(std::ssize(axes));
  return axes;
}

Dims moving_axis(size_t rank, size_t from, size_t to) {
  Dims perm = all_axes(rank);
  perm.erase(from);
  perm.insert(to, static_cast<int64_t>(from));
  return perm;
}

GraphWriter::GraphWriter(wire::Graph& graph, std::string prefix)
    : root_(*this), graph_(graph), prefix_(std::move(prefix)) {}

GraphWriter::GraphWriter(GraphWriter& outer, wire::Node& node, const char* name)
    : root_(outer.root_), graph_(add_subgraph(node, name)) {}

Name GraphWriter::new_name() { return cat(root_.prefix_, root_.name_count_++); }

wire::Node& GraphWriter::add_node(const char* op_type, const Names& inputs,
                                  const Settings& settings, size_t output_count) {
  wire::Node& node = *graph_.add_nodes();
  node.set_op_type(op_type);
  for (const Name& input : inputs) node.add_inputs(input);
  while (node.inputs_size() > 0 && node.inputs().rbegin()->empty())
    node.mutable_inputs()->RemoveLast();
  for (size_t i = 0; i < output_count; ++i) node.add_outputs(new_name());
  for (const Setting& setting : settings) store(setting, *node.add_attributes());
  return node;
}

Name GraphWriter::operator()(const char* op_type, const Names& inputs, const Settings& settings) {
  return add_node(op_type, inputs, settings, 1).outputs(0);
}

Name GraphWriter::cast(const Name& x, DType dtype) {
  return (*this)("Cast", {x}, {{"to", int64_t{onnx::element_type_of(dtype)}}});
}

Name GraphWriter::add_initializer(DType dtype, Ints dims, std::string bytes) {
  Name name = new_name();
  if (bytes.size() <= 64) {
    const auto [entry, is_new] = root_.small_initializers_.emplace(cat(dtype, dims, bytes), name);
    if (!is_new) return entry->second;
  }
  wire::Tensor& stored = *root_.graph_.add_initializers();
  stored.set_name(name);
  stored.set_element_type(onnx::element_type_of(dtype));
  for (const int64_t dim : dims) stored.add_dims(dim);
  stored.set_raw(std::move(bytes));
  return name;
}

Name GraphWriter::ints(const Dims& values) {
  return add_initializer(DType::kI64, Dims{std::ssize(values)},
                         {reinterpret_cast<const char*>(values.data()), 8 * values.size()});
}

Name GraphWriter::floats(std::span<const float> values) {
  return add_initializer(DType::kF32, Dims{std::ssize(values)},
                         {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

Name GraphWriter::scalar(DType dtype, double value) {
  const auto initializer = [&]<class T>(T number) {
    return add_initializer(kDTypeOf<T>, {},
                           {reinterpret_cast<const char*>(&number), sizeof number});
  };
  if (dtype == DType::kF32) return initializer(static_cast<float>(value));
  if (is_float(dtype))
    return dtype == DType::kF64 ? initializer(value) : cast(initializer(value), dtype);
  const Name whole = initializer(static_cast<int64_t>(value));
  return dtype == DType::kI64 ? whole : cast(whole, dtype);
}

Name GraphWriter::add_constant(Tensor tensor, const Dims& perm) {
  const Dims dims = compose(tensor.dims(), perm);
  if (perm == all_axes(perm.size())) {
    return add_initializer(tensor.dtype(), dims, {tensor.data<char>(), tensor.bytes()});
  }
  const Dims strides = compose(dense_strides(tensor.dims()), perm);
  const size_t width = size_of(tensor.dtype());
  std::string bytes;
  for (int64_t index = 0, count = tensor.count(); index < count; ++index) {
    int64_t source = 0, rest = index;
    for (size_t axis = dims.size(); axis-- > 0; rest /= dims[axis]) {
      source += rest % dims[axis] * strides[axis];
    }
    bytes.append(tensor.data<char>() + source * width, width);
  }
  return add_initializer(tensor.dtype(), dims, std::move(bytes));
}

Name GraphWriter::transpose(const Name& x, const Dims& perm) {
  if (perm == all_axes(perm.size())) return x;
  Name& name = transposes_[{x, cat(Ints(perm))}];
  if (name.empty()) name = (*this)("Transpose", {x}, {{"perm", perm}});
  return name;
}

Name GraphWriter::name_of(Value value, const Dims& perm) {
  if (const Variable constant = value.constant()) {
    Name& name = root_.constants_[{value.abi(), cat(Ints(perm))}];
    if (name.empty()) name = add_constant(constant.tensor(), perm);
    return name;
  }
  if (const Op op = value.producer("tensor.transpose")) {
    return name_of(op.operand(0), compose(op.ints_attr("perm"), perm));
  }
  const Definition& definition = root_.definitions_.at(value.abi());
  return transpose(definition.name, compose(definition.perm, perm));
}

Names GraphWriter::names_of(std::span<const Value> values) {
  Names names;
  for (const Value value : values) names.push_back(name_of(value));
  return names;
}

void GraphWriter::define(Value value, const Name& name, const Dims& perm) {
  root_.definitions_[value.abi()] = {name, perm};
}

Name GraphWriter::add_input(Name name, DType dtype, Ints dims, bool is_list) {
  if (name.empty()) name = new_name();
  describe(*graph_.add_inputs(), name, dtype, dims, is_list);
  return name;
}

void GraphWriter::add_output(Name name, const Name& source, DType dtype, Ints dims, bool is_list) {
  if (name.empty()) name = new_name();
  if (name != source) {
    const auto has_name = [&](const wire::Port& input) { return input.name() == name; };
    if (std::ranges::any_of(graph_.inputs(), has_name)) {
      unsupported("in ONNX an input and an output cannot share the name '", name, "'");
    }
    add_node("Identity", {source}, {}, 0).add_outputs(name);
  }
  describe(*graph_.add_outputs(), name, dtype, dims, is_list);
}

Name GraphWriter::add_input(Type type) {
  const Type tensor = type.is_list() ? type.element() : type;
  return add_input("", tensor.dtype(), tensor.dims(), type.is_list());
}

void GraphWriter::add_output(const Name& source, Type type) {
  const Type tensor = type.is_list() ? type.element() : type;
  add_output("", source, tensor.dtype(), tensor.dims(), type.is_list());
}

}  // namespace oarlock::onnx_model
