// From a file to the `onnx` dialect. Files need not give the types of their values, so each
// operation finds its own as it is created. Functions are inlined.
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "format.hpp"
#include "oarlock/onnx/dtypes.hpp"
#include "scope.hpp"
#include "survey.hpp"
#include "tensors.hpp"

namespace oarlock::onnx_model {
namespace {

using namespace sdk;

// The model must have been surveyed: nothing here bounds recursion or size.
class Reader {
 public:
  Reader(wire::Model& model, const OperatorSet& operators, const char* path, Builder& builder)
      : model_(model), operators_(operators), data_files_{path}, b_(builder) {}

  void read_model() {
    const wire::Graph& graph = model_.graph();
    Scope scope{&model_.opsets()};
    refuse_sparse_initializers(graph);
    for (wire::Tensor& stored : *model_.mutable_graph()->mutable_initializers()) {
      scope.values[stored.name()] = read_parameter(stored);
    }
    for (const wire::Port& input : graph.inputs()) {
      if (scope.values.contains(input.name())) continue;
      scope.values[input.name()] =
          b_.create_typed("builtin.input", {}, {{"name", input.name()}}, {input_type(input)})
              .result();
    }
    read_nodes(graph.nodes(), scope);
    b_.set_location("");
    for (const wire::Port& output : graph.outputs()) {
      const Value value = scope[output.name()];
      if (!value.type().is_tensor())
        unsupported("the output '", output.name(), "' is not a tensor");
      b_.create("builtin.output", {value}, {{"name", output.name()}});
    }
  }

 private:
  static void refuse_sparse_initializers(const wire::Graph& graph) {
    if (graph.sparse_initializers_size() > 0) unsupported("sparse initializers are not supported");
  }

  Value read_parameter(wire::Tensor& stored) {
    const Variable value = read_tensor(stored, data_files_);
    std::string().swap(*stored.mutable_raw());  // Or the weights would all be held once more.
    const Tensor tensor = value.tensor();
    b_.set_parameter(stored.name(),
                     {b_.tensor_type(tensor.dtype(), tensor.dims()),
                      value.view(DType::kU8, {static_cast<int64_t>(tensor.bytes())})});
    return b_("builtin.get_parameter", {}, {{"name", stored.name()}});
  }

  Type input_type(const wire::Port& input) const {
    const wire::Type::OfTensor& type = input.type().tensor();
    if (!input.type().has_tensor()) unsupported("the input '", input.name(), "' is not a tensor");
    if (!type.has_shape()) unsupported("the input '", input.name(), "' must declare its rank");
    Dims dims;
    for (const wire::Type::Dim& dim : type.shape().dims()) {
      dims.push_back(dim.has_size() && dim.size() >= 0 ? dim.size() : kUnknownDim);
    }
    return b_.tensor_type(onnx::dtype_of_element_type(type.element_type()), dims);
  }

  void read_nodes(const Nodes& nodes, Scope& scope) {
    for (const wire::Node& node : nodes) {
      const Values results = read_node(node, scope);
      for (int i = 0; i < node.outputs_size(); ++i) {
        if (node.outputs(i).empty()) continue;
        require(i < std::ssize(results), operator_name(node), " has no output ", i);
        scope.values[node.outputs(i)] = results[i];
      }
    }
  }

  Values read_node(const wire::Node& node, const Scope& scope) {
    Values operands;
    for (const std::string& name : node.inputs()) operands.push_back(scope[name]);
    Attributes attributes = scope.attributes_of(node);
    if (const wire::Function* function = operators_.function_of(node)) {
      return inline_function(*function, operands, std::move(attributes));
    }
    const std::string name = operator_name(node);
    const std::string& location =
        node.name().empty() && node.outputs_size() > 0 ? node.outputs(0) : node.name();
    b_.set_location(location);
    if (name == "onnx.Constant") return {read_constant(attributes)};
    if (name == "onnx.If") {
      if (const BoundAttribute* taken = decided_branch(operands, attributes)) {
        return read_graph(*taken, {});
      }
    }
    if (name == "onnx.Loop" && operands.size() < 2) operands.resize(2);

    Attrs attrs{{"opset", opset_of(node.domain(), *scope.opsets)}};
    // Trailing outputs without a name are omitted, except that a Split still makes those parts.
    int outputs = node.outputs_size();
    while (outputs > 1 && node.outputs(outputs - 1).empty() && name != "onnx.Split") --outputs;
    if (outputs > 1) attrs.push_back({"outputs", outputs});
    std::vector<Block> regions;
    for (const auto& [key, attribute] : attributes) {
      check_attribute(name, key, attribute.value->kind());
      if (attribute.value->kind() == wire::Attribute::GRAPH) {
        regions.push_back(read_region(attribute, argument_types(name, operands, attributes)));
      } else if (attribute.value->kind() == wire::Attribute::TENSOR) {
        operands.push_back(b_.constant(read_tensor(attribute.value->tensor(), data_files_)));
      } else {
        attrs.push_back({key, plain_value(*attribute.value)});
      }
    }
    if (!regions.empty()) b_.set_location(location);
    const Op op = b_.create(name, operands, attrs, regions);
    return {op.results().begin(), op.results().end()};
  }

  int64_t opset_of(std::string_view domain, const Opsets& opsets) {
    const auto [entry, is_new] = versions_.try_emplace({&opsets, domain});
    if (!is_new) return entry->second;
    const auto found = std::ranges::find_if(opsets, [&](const wire::Opset& opset) {
      return is_default_domain(domain) ? is_default_domain(opset.domain())
                                       : opset.domain() == domain;
    });
    require(found != opsets.end(), "no opset is imported for the domain '", domain, "'");
    return entry->second = found->version();
  }

  // Graphs and tensors lose their names as they become regions and operands, and two attributes
  // are the reader's own, so no signature can refuse these.
  static void check_attribute(std::string_view op, std::string_view key,
                              wire::Attribute::Kind kind) {
    bool is_valid = key != "opset" && key != "outputs";
    if (op.starts_with("onnx.") && kind == wire::Attribute::GRAPH) {
      is_valid = op == "onnx.If" ? key == "then_branch" || key == "else_branch" : key == "body";
    } else if (op.starts_with("onnx.") && kind == wire::Attribute::TENSOR) {
      is_valid = op == "onnx.ConstantOfShape" && key == "value";
    }
    require(is_valid, op, " has no attribute '", key, "' of that kind");
  }

  AttrValue plain_value(const wire::Attribute& attribute) const {
    switch (attribute.kind()) {
      case wire::Attribute::REAL:
        return attribute.real();
      case wire::Attribute::INTEGER:
        return attribute.integer();
      case wire::Attribute::TEXT:
        return attribute.text();
      case wire::Attribute::REALS:
        return std::vector<double>(attribute.reals().begin(), attribute.reals().end());
      case wire::Attribute::INTEGERS:
        return Ints(attribute.integers().data(), attribute.integers_size());
      case wire::Attribute::TEXTS: {
        std::vector<Attr> texts;
        for (const std::string& text : attribute.texts()) texts.push_back(b_.attr(text));
        return texts;
      }
      default:
        unsupported("the attribute '", attribute.name(), "' is of a kind that is not supported");
    }
  }

  Value read_constant(const Attributes& attributes) {
    require(attributes.size() == 1, "a Constant must have one attribute");
    const wire::Attribute& value = *attributes.begin()->second.value;
    const int64_t integer = value.integer();
    switch (value.kind()) {
      case wire::Attribute::TENSOR:
        return b_.constant(read_tensor(value.tensor(), data_files_));
      case wire::Attribute::REAL:
        return b_.scalar(DType::kF32, value.real());
      case wire::Attribute::INTEGER:
        return b_.constant(Variable::copy_of(DType::kI64, {}, &integer));
      case wire::Attribute::REALS:
        return b_.constant(
            Variable::copy_of(DType::kF32, {value.reals_size()}, value.reals().data()));
      case wire::Attribute::INTEGERS:
        return b_.ints(Ints(value.integers().data(), value.integers_size()));
      default:
        unsupported("a Constant with '", value.name(), "' is not supported");
    }
  }

  // The other branch is often for another rank, and would not even have types.
  static const BoundAttribute* decided_branch(const Values& operands,
                                              const Attributes& attributes) {
    if (operands.size() != 1 || operands[0].producer("builtin.get_parameter")) return nullptr;
    const Variable condition = operands[0].constant();
    if (!condition || condition.tensor().count() != 1) return nullptr;
    const auto found =
        attributes.find(condition.tensor().element<bool>(0) ? "then_branch" : "else_branch");
    return found == attributes.end() ? nullptr : &found->second;
  }

  Values inline_function(const wire::Function& function, const Values& operands,
                         Attributes attributes) {
    require(std::ssize(operands) <= function.inputs_size(), "the function ", function.name(),
            " takes ", function.inputs_size(), " inputs, not ", operands.size());
    Scope scope{&model_.opsets()};
    scope.enter(function, attributes);
    for (int i = 0; i < function.inputs_size(); ++i) {
      scope.values[function.inputs(i)] = i < std::ssize(operands) ? operands[i] : Value();
    }
    read_nodes(function.nodes(), scope);
    Values results;
    for (const std::string& name : function.outputs()) results.push_back(scope[name]);
    return results;
  }

  Values read_graph(const BoundAttribute& attribute, std::span<const Value> arguments) {
    const wire::Graph& graph = attribute.value->graph();
    require(graph.inputs_size() == std::ssize(arguments), "the subgraph '", attribute.value->name(),
            "' has ", graph.inputs_size(), " inputs, but needs ", arguments.size());
    refuse_sparse_initializers(graph);
    Scope scope = attribute.scope->nested();
    for (const wire::Tensor& stored : graph.initializers()) {
      scope.values[stored.name()] = b_.constant(read_tensor(stored, data_files_));
    }
    for (int i = 0; i < graph.inputs_size(); ++i)
      scope.values[graph.inputs(i).name()] = arguments[i];
    read_nodes(graph.nodes(), scope);
    Values results;
    for (const wire::Port& output : graph.outputs()) results.push_back(scope[output.name()]);
    return results;
  }

  Block read_region(const BoundAttribute& attribute, const std::vector<Type>& types) {
    const Builder::InsertionPoint outside = b_.insertion_point();
    const Block region = b_.new_region(types);
    b_.insert_at_end(region);
    b_.create("builtin.yield", read_graph(attribute, region.arguments()));
    b_.insert_at(outside);
    return region;
  }

  Type with_open_dims(Type type) const {
    if (type.is_list()) return b_.list_type(with_open_dims(type.element()));
    return b_.tensor_type(type.dtype(), Dims::filled(type.rank(), kUnknownDim));
  }

  // A subgraph need not declare the types of its inputs.
  std::vector<Type> argument_types(std::string_view name, const Values& operands,
                                   const Attributes& attributes) const {
    const auto attribute = [&](std::string_view key) -> const wire::Attribute& {
      return attributes.contains(key) ? *attributes.at(key).value
                                      : wire::Attribute::default_instance();
    };
    std::vector<Type> types;
    if (name == "onnx.Loop") {
      const auto& inputs = attribute("body").graph().inputs();
      for (const DType dtype : {DType::kI64, DType::kBool}) {
        const auto index = static_cast<int>(types.size());
        const int rank =
            index < inputs.size() ? inputs[index].type().tensor().shape().dims_size() : 0;
        types.push_back(b_.tensor_type(dtype, Dims::filled(rank, 1)));
      }
      for (size_t i = 2; i < operands.size(); ++i)
        types.push_back(with_open_dims(operands[i].type()));
    } else if (name == "onnx.Scan") {
      if (std::ranges::count(operands, Value()) > 0) {
        unsupported("onnx.Scan: the form of opset 8, with a batch axis, is not supported");
      }
      const auto& axes = attribute("scan_input_axes").integers();
      const int64_t scanned_count = std::max<int64_t>(attribute("num_scan_inputs").integer(), 0);
      for (int64_t i = 0; i < std::ssize(operands); ++i) {
        const int64_t scanned = i - (std::ssize(operands) - scanned_count);
        Dims dims = operands[i].dims();
        if (scanned >= 0) {
          const int64_t axis = scanned < axes.size() ? axes[static_cast<int>(scanned)] : 0;
          require(axis >= -std::ssize(dims) && axis < std::ssize(dims),
                  "onnx.Scan: ", operands[i].type(), " has no axis ", axis);
          dims.erase(axis < 0 ? axis + dims.size() : axis);
        }
        types.push_back(b_.tensor_type(operands[i].dtype(), dims));
      }
    }
    return types;
  }

  wire::Model& model_;
  const OperatorSet& operators_;
  DataFiles data_files_;
  Builder& b_;
  std::map<std::pair<const Opsets*, std::string_view>, int64_t> versions_;
};

}  // namespace

void read(const oar_source& source, Builder& builder) {
  require(!source.weights_path && source.weights_bytes.size == 0,
          "an ONNX model names its own weights, so none can be given apart");
  const Extent extent = Extent::of_file(from_abi(source.bytes));
  // Outside an arena, protobuf leaks a message if memory runs out as it adds one.
  google::protobuf::Arena arena;
  wire::Model& model = *google::protobuf::Arena::CreateMessage<wire::Model>(&arena);
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(source.bytes.data),
                                               static_cast<int>(source.bytes.size));
  input.SetRecursionLimit(kMaxMessageDepth);
  require(model.ParseFromCodedStream(&input) && input.ConsumedEntireMessage(),
          "this is not an ONNX model, or it is damaged or cut short");
  require(model.has_graph(), "the model has no graph");
  const OperatorSet operators(model);
  survey(model, operators, extent);
  Reader(model, operators, source.path, builder).read_model();
}

}  // namespace oarlock::onnx_model
