// A program's functions, in whatever dialects, and which of them can be inlined.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "oarlock/inliner.h"
#include "oarlock/sdk/ir.hpp"

namespace oarlock::func {

using namespace sdk;

class CallGraph {
 public:
  struct Role {
    int32_t kind = OAR_INLINE_ORDINARY;
    std::string_view name;  // Of the function that is defined or called.
  };
  struct Function {
    Op op;
    // The rest is known once `callee` has given it.
    double inlined_size = 0;  // In operations, calls included. It can pass any integer.
    size_t depth = 0;         // Of the longest chain of calls that starts here.
    bool is_pinned = false;
    bool is_measured = false;
  };

  void find_functions(Block body);
  Role role_of(Op op);
  // Fails on an unknown function, a call that does not suit it, and recursion.
  const Function& callee(Op call, std::string_view name);
  const std::unordered_map<std::string_view, Function>& functions() const { return functions_; }
  // The operation that was last looked at, which an error is about.
  Op latest() const { return latest_; }

 private:
  void measure(Block block, Function& function);

  std::unordered_map<std::string_view, const oar_inliner*> interfaces_;  // By dialect.
  std::unordered_map<std::string_view, Function> functions_;
  std::vector<std::string_view> being_measured_;
  Op latest_;
};

}  // namespace oarlock::func
