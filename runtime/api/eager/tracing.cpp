#include "api/eager/tracing.hpp"

#include <map>
#include <set>

#include "api/bridge.hpp"
#include "api/eager/devices.hpp"
#include "api/eager/recorder.hpp"
#include "oarlock/eager.hpp"

namespace oarlock {
namespace api {

struct TracedValue {
  uint64_t trace;
  ir::Value* value;  // Valid only while that trace lasts.
};

namespace {

class Trace;
thread_local Trace* current_trace = nullptr;
std::atomic<uint64_t> trace_count = 0;

class Trace final : public Recorder {
 public:
  Trace() : outer_(std::exchange(current_trace, this)) {}
  ~Trace() override { current_trace = outer_; }

  Tensor tensor_for(ir::Value* value) const {
    const ir::Type& type = *value->type;
    Tensor tensor = make_tensor(
        {std::make_shared<Layout>(type.dtype(), type.dims, Shape(), ir::element_count(type.dims))});
    tensor.state()->traced = std::make_shared<TracedValue>(number_, value);
    return tensor;
  }

  // Paddle has one namespace for inputs, outputs and parameters.
  void claim(const std::string& name) {
    expect(!name.empty(), "to_program: a name is empty");
    expect(names_.insert(name).second, "to_program: the name '", name, "' is given twice");
  }

  ir::Value* value_of(const Tensor& tensor) override {
    if (const auto& traced = state_of(tensor).traced) {
      expect(traced->trace == number_, "a tensor comes from another trace");
      return traced->value;
    }
    if (tensor.ndim() == 0 && tensor.stop_gradient() && tensor.name().empty())
      return constant_for(tensor);
    ir::Value*& value = parameters_[{tensor.state(), elements_of(tensor).storage->version}];
    if (!value) value = parameter_for(tensor);
    return value;
  }

 private:
  ir::Value* constant_for(const Tensor& number) {
    const Attribute value = is_float(number.dtype()) ? Attribute("value", number.item<double>())
                                                     : Attribute("value", number.item<int64_t>());
    return create_one("paddle.full", {{"shape", Shape()}, value, {"dtype", number.dtype()}});
  }

  ir::Value* parameter_for(const Tensor& tensor) {
    const std::string stem = tensor.name().empty() ? "parameter" : tensor.name();
    std::string name = tensor.name();
    while (name.empty() || !names_.insert(name).second) name = cat(stem, '_', suffix_++);
    const ir::Variable copy = to_variable(copy_to({}, tensor));
    program_.set_parameter(name, program_.context->tensor_type(tensor.dtype(), tensor.shape()),
                           copy.view(DType::kU8, {static_cast<int64_t>(tensor.bytes())}));
    return create_one(ir::builtin().get_parameter->name, {{"name", std::string_view(name)}});
  }

  Trace* const outer_;
  const uint64_t number_ = ++trace_count;
  std::map<std::pair<std::shared_ptr<Tensor::State>, uint32_t>, ir::Value*> parameters_;
  std::set<std::string> names_;
  size_t suffix_ = 0;
};

}  // namespace

bool is_tracing() { return current_trace != nullptr; }

bool is_recorded(const Tensor& tensor) {
  const Tensor::State& state = state_of(tensor);
  return state.traced || (!state.stop_gradient && is_tracing());
}

TensorList record_in_trace(const Call& call) {
  expect(is_tracing(), call.op.name, ": a traced tensor is used outside its trace");
  TensorList results;
  for (ir::Value* value : translate_errors([&] { return current_trace->record(call); }))
    results.push_back(current_trace->tensor_for(value));
  return results;
}

}  // namespace api

Program to_program(const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& function,
                   const std::vector<TensorInfo>& inputs,
                   const std::vector<std::string>& output_names) {
  return api::translate_errors([&] {
    api::Trace trace;
    for (const std::string& name : output_names) trace.claim(name);
    std::vector<Tensor> arguments;
    for (const TensorInfo& input : inputs) {
      trace.claim(input.name);
      arguments.push_back(trace.tensor_for(trace.input(input.name, input.dtype, input.shape)));
    }
    const std::vector<Tensor> outputs = function(arguments);
    api::expect(!outputs.empty(), "to_program: the function gave no tensor");
    api::expect(output_names.size() <= outputs.size(), "to_program: got ", output_names.size(),
                " names for ", outputs.size(), " outputs");
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string name = i < output_names.size() ? output_names[i] : cat("output_", i);
      if (i >= output_names.size()) trace.claim(name);
      trace.output(name, trace.value_of(outputs[i]));
    }
    return api::wrap(trace.finish());
  });
}

}  // namespace oarlock
