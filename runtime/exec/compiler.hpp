// The options, backends and passes that one session's settings select.
#pragma once

#include <map>

#include "exec/backend.hpp"
#include "plugin/parameters.hpp"

namespace oarlock::exec {

// Every declared option, with its default or the value given. Fails on an unknown key.
std::shared_ptr<const Options> read_options(const std::map<std::string, std::string>& settings);

// Several sessions may share one.
class Compiler : public plugin::ParameterEnvironment {
 public:
  Compiler(std::string_view device, const std::map<std::string, std::string>& settings);

  const Backends& backends() const { return backends_; }
  // Gives a lowered and optimised program, free of what rewriting leaves behind.
  std::unique_ptr<Program> optimize(std::unique_ptr<Program> program);

  const Options* options() override { return options_.get(); }
  const oar_target* target() override { return &backends_.chosen().target(); }
  std::vector<Variable> evaluate(const Operation& op) override;
  void run_pass(std::string_view name, Builder& builder) override { passes_.run(name, builder); }

 private:
  std::shared_ptr<const Options> options_;
  Backends backends_;
  PassManager passes_;
};

}  // namespace oarlock::exec
