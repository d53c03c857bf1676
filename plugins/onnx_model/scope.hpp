// What names mean at one place in a graph or in a call of a function.
#pragma once

#include <map>
#include <string_view>
#include <unordered_map>

#include "model.pb.h"
#include "oarlock/sdk/ir.hpp"

namespace oarlock::onnx_model {

using Opsets = google::protobuf::RepeatedPtrField<wire::Opset>;

struct Scope;

// A subgraph among a function's attributes sees the names of the caller's scope.
struct BoundAttribute {
  const wire::Attribute* value;
  const Scope* scope;
};
using Attributes = std::map<std::string_view, BoundAttribute>;

struct Scope {
  const Opsets* opsets = nullptr;
  const Attributes* function_attributes = nullptr;
  const Scope* outer = nullptr;
  // An input that a function's caller omits is null.
  std::unordered_map<std::string_view, sdk::Value> values;

  Scope nested() const { return {opsets, function_attributes, this}; }

  // Makes this the scope of a call. It adds the defaults to `given`, which must outlive it.
  void enter(const wire::Function& function, Attributes& given) {
    for (const wire::Attribute& fallback : function.defaults()) {
      given.insert({fallback.name(), {&fallback, this}});
    }
    function_attributes = &given;
    if (!function.opsets().empty()) opsets = &function.opsets();
  }

  sdk::Value operator[](std::string_view name) const {
    if (name.empty()) return {};
    for (const Scope* scope = this; scope; scope = scope->outer) {
      if (const auto found = scope->values.find(name); found != scope->values.end()) {
        return found->second;
      }
    }
    sdk::fail("the value '", name, "' is used, but nothing before defines it");
  }

  Attributes attributes_of(const wire::Node& node) const {
    Attributes attributes;
    for (const wire::Attribute& attribute : node.attributes()) {
      if (attribute.refers_to().empty()) {
        attributes[attribute.name()] = {&attribute, this};
      } else if (function_attributes && function_attributes->contains(attribute.refers_to())) {
        attributes[attribute.name()] = function_attributes->at(attribute.refers_to());
      }
    }
    return attributes;
  }
};

}  // namespace oarlock::onnx_model
