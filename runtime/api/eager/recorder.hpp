// Writing calls into a program, as Paddle would export them.
#pragma once

#include "api/eager/call.hpp"
#include "plugin/parameters.hpp"

namespace oarlock::api {

class Recorder {
 public:
  virtual ~Recorder() = default;

  ir::Value* input(std::string_view name, DType dtype, Ints shape);
  void output(std::string_view name, ir::Value* value);
  // Gives the tensors that the caller of the operator gets.
  std::vector<ir::Value*> record(const Call& call);
  // Without what no output needs.
  std::unique_ptr<ir::Program> finish();

 protected:
  virtual ir::Value* value_of(const Tensor& tensor) = 0;
  virtual ir::Value* value_of_sizes(Ints sizes) { return integers(sizes); }

  ir::Operation* create(std::string_view name, std::vector<ir::Value*> operands,
                        std::span<const Attribute> attributes);
  ir::Value* create_one(std::string_view name, std::initializer_list<Attribute> attributes);
  ir::Value* integers(Ints values);

  ir::Program program_;

 private:
  ir::Value* operand_for(const Argument& argument);

  plugin::ParameterEnvironment environment_;
  ir::Builder builder_{program_, environment_};
};

}  // namespace oarlock::api
