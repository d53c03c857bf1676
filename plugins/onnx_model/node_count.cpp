#include "node_count.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "model.pb.h"
#include "oarlock/sdk/format_limits.hpp"

namespace oarlock::onnx_model {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

enum class Message { kModel, kFunction, kGraph, kNode, kAttribute };

struct Edge {
  Message outer;
  int field;
  Message inner;
};

// Every way to a node.
constexpr Edge kEdges[] = {
    {Message::kModel, wire::Model::kGraphFieldNumber, Message::kGraph},
    {Message::kModel, wire::Model::kFunctionsFieldNumber, Message::kFunction},
    {Message::kFunction, wire::Function::kNodesFieldNumber, Message::kNode},
    {Message::kGraph, wire::Graph::kNodesFieldNumber, Message::kNode},
    {Message::kNode, wire::Node::kAttributesFieldNumber, Message::kAttribute},
    {Message::kAttribute, wire::Attribute::kGraphFieldNumber, Message::kGraph},
};

const Edge* find_edge(Message outer, uint32_t tag) {
  for (const Edge& edge : kEdges) {
    if (edge.outer == outer &&
        tag == WireFormatLite::MakeTag(edge.field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED))
      return &edge;
  }
  return nullptr;
}

// Gives false at damage.
bool count_nodes(CodedInputStream& input, Message message, size_t& count) {
  if (message == Message::kNode) sdk::check_operator_count(++count);
  while (const uint32_t tag = input.ReadTag()) {
    const Edge* edge = find_edge(message, tag);
    if (!edge) {
      if (WireFormatLite::SkipField(&input, tag)) continue;
      return false;
    }
    int length = 0;
    if (!input.ReadVarintSizeAsInt(&length)) return false;
    const auto [outer_limit, depth_left] = input.IncrementRecursionDepthAndPushLimit(length);
    if (depth_left < 0 || !count_nodes(input, edge->inner, count)) return false;
    if (!input.DecrementRecursionDepthAndPopLimit(outer_limit)) return false;
  }
  return true;
}

}  // namespace

void check_node_count(std::string_view file) {
  CodedInputStream input(reinterpret_cast<const uint8_t*>(file.data()),
                         static_cast<int>(file.size()));
  size_t count = 0;
  count_nodes(input, Message::kModel, count);
}

}  // namespace oarlock::onnx_model
