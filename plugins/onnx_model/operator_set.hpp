// What a node's domain and type stand for: one of the model's functions, or an operator.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "model.pb.h"

namespace oarlock::onnx_model {

using Nodes = google::protobuf::RepeatedPtrField<wire::Node>;

inline bool is_default_domain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

// "onnx.Conv", or with another domain as the dialect: "com_example.Op".
std::string operator_name(const wire::Node& node);
// Whether a file may use that operator.
bool is_defined(const wire::Node& node);

class OperatorSet {
 public:
  explicit OperatorSet(const wire::Model& model);

  // Null if the node is an operator.
  const wire::Function* function_of(const wire::Node& node) const;

 private:
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const wire::Function*>
      functions_;
};

}  // namespace oarlock::onnx_model
