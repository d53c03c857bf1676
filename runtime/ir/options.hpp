// Typed options for backends and passes.
#pragma once

#include <map>
#include <string>

#include "ir/context.hpp"

namespace oarlock::ir {

using Options = oar_options;

struct OptionRecord {
  std::string name;
  std::string doc;
  int32_t kind;
  std::string default_value;
};

}  // namespace oarlock::ir

struct oar_options {
  // `text` is what a user typed.
  void set(const oarlock::ir::OptionRecord& option, std::string_view text);
  const oar_attr* find(std::string_view name) const;

 private:
  oar_context context_;
  std::map<std::string, const oar_attr*, std::less<>> values_;
};
