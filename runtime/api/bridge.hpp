// Between the application API and the core.
#pragma once

#include <mutex>

#include "ir/program.hpp"
#include "oarlock/extension.hpp"
#include "oarlock/program.hpp"

namespace oarlock {

struct Program::State {
  std::mutex mutex;
  std::unique_ptr<ir::Program> program;
};

namespace api {

// Runs `body`, and turns the core's exceptions into oarlock::Error.
template <class Body>
auto translate_errors(const Body& body) {
  try {
    return body();
  } catch (sdk::Error& error) {
    throw_error(error.release());
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(ErrorCode::kIo, cat(error.path1().string(), ": ", error.code().message()));
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::kOutOfMemory, "out of memory");
  }
}

Program wrap(std::unique_ptr<ir::Program> program);
std::unique_ptr<ir::Program> copy_of(const Program& program);
// The inputs or the outputs, as `kind` is builtin.input or builtin.output.
std::vector<TensorInfo> ports_of(const ir::Program& program, const ir::OpRecord* kind);

// Both share the memory, unless the tensor is not contiguous.
Tensor to_tensor(ir::Variable variable, const char* backend = nullptr);
ir::Variable to_variable(const Tensor& tensor);

}  // namespace api
}  // namespace oarlock
