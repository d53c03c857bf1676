#include "extent.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "oarlock/sdk/format_limits.hpp"

namespace oarlock::onnx_model {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

constexpr size_t kMaxFields = size_t{20} * OAR_MAX_OPERATORS;

enum Message {
  kModel,
  kFunction,
  kGraph,
  kNode,
  kAttribute,
  kTensor,
  kPort,
  kType,
  kTensorType,
  kSequenceType,
  kShape
};

struct Edge {
  Message outer;
  int field;
  Message inner;
};

// Every way to a message that has a repeated field.
constexpr Edge kEdges[] = {
    {kModel, wire::Model::kGraphFieldNumber, kGraph},
    {kModel, wire::Model::kFunctionsFieldNumber, kFunction},
    {kFunction, wire::Function::kNodesFieldNumber, kNode},
    {kFunction, wire::Function::kDefaultsFieldNumber, kAttribute},
    {kGraph, wire::Graph::kNodesFieldNumber, kNode},
    {kGraph, wire::Graph::kInitializersFieldNumber, kTensor},
    {kGraph, wire::Graph::kInputsFieldNumber, kPort},
    {kGraph, wire::Graph::kOutputsFieldNumber, kPort},
    {kNode, wire::Node::kAttributesFieldNumber, kAttribute},
    {kAttribute, wire::Attribute::kGraphFieldNumber, kGraph},
    {kAttribute, wire::Attribute::kTensorFieldNumber, kTensor},
    {kPort, wire::Port::kTypeFieldNumber, kType},
    {kType, wire::Type::kTensorFieldNumber, kTensorType},
    {kType, wire::Type::kSequenceFieldNumber, kSequenceType},
    {kSequenceType, wire::Type::OfSequence::kElementFieldNumber, kType},
    {kTensorType, wire::Type::OfTensor::kShapeFieldNumber, kShape},
};

const Edge* find_edge(Message outer, int field) {
  for (const Edge& edge : kEdges) {
    if (edge.outer == outer && edge.field == field) return &edge;
  }
  return nullptr;
}

// Gives false at damage. `graphs` counts those around the message.
bool count_fields(CodedInputStream& input, Message message, int graphs, Extent& extent) {
  if (message == kGraph) check_nesting(graphs++);
  while (const uint32_t tag = input.ReadTag()) {
    const Edge* edge = nullptr;
    if (WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      edge = find_edge(message, WireFormatLite::GetTagFieldNumber(tag));
      const bool is_operator = edge && (message == kGraph || edge->inner == kNode);
      extent.add({.operators = is_operator ? 1U : 0U, .fields = 1});
    }
    if (!edge) {
      if (WireFormatLite::SkipField(&input, tag)) continue;
      return false;
    }
    int length = 0;
    if (!input.ReadVarintSizeAsInt(&length)) return false;
    const auto [outer_limit, depth_left] = input.IncrementRecursionDepthAndPushLimit(length);
    if (depth_left < 0 || !count_fields(input, edge->inner, graphs, extent)) return false;
    if (!input.DecrementRecursionDepthAndPopLimit(outer_limit)) return false;
  }
  return true;
}

Extent measure(std::string_view bytes, Message message) {
  CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                         static_cast<int>(bytes.size()));
  input.SetRecursionLimit(kMaxMessageDepth);
  Extent extent{.bytes = bytes.size()};
  count_fields(input, message, 0, extent);
  return extent;
}

}  // namespace

void check_nesting(int depth) {
  sdk::require(depth <= kMaxNesting, "functions and subgraphs nest deeper than ", kMaxNesting);
}

Extent Extent::of_file(std::string_view file) { return measure(file, kModel); }

Extent Extent::of(const wire::Function& function) {
  return measure(function.SerializeAsString(), kFunction);
}

Extent Extent::of(const wire::Attribute& attribute) {
  return measure(attribute.SerializeAsString(), kAttribute);
}

void Extent::add(const Extent& more) {
  sdk::check_operator_count(operators += more.operators);
  sdk::require((fields += more.fields) <= kMaxFields,
               "the graph has more names and attributes than the limit of ", kMaxFields);
  sdk::require((bytes += more.bytes) <= INT32_MAX,
               "with its functions inlined, the graph is larger than the limit of 2 GiB");
}

}  // namespace oarlock::onnx_model
