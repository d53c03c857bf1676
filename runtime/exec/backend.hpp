// The backends that one session has opened, and the kernels that they create.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plugin/registry.hpp"

namespace oarlock::exec {

using namespace ir;
// These hide the application API's classes of the same names.
using ir::Options;
using ir::Program;

class Backend;
using SharedBackend = std::shared_ptr<const Backend>;

class Backend : public std::enable_shared_from_this<Backend> {
 public:
  Backend(const plugin::BackendRecord& record, int32_t index,
          std::shared_ptr<const Options> options);
  Backend(const Backend&) = delete;
  ~Backend();

  const std::string& name() const { return record_.name; }
  const oar_backend_def& def() const { return record_.def; }
  bool is_host() const { return record_.is_host(); }
  oar_device device() const { return {def().device_type, index_}; }
  void* state() const { return state_; }
  const Options& options() const { return *options_; }
  const oar_target& target() const { return target_; }

  // In the backend's own memory. The variable keeps the backend open.
  Variable new_tensor(DType dtype, Ints shape) const;
  // A copy of a dense tensor, on the host or in the backend's memory, in the order of `stream`.
  Variable copy(sdk::Tensor source, bool to_host, void* stream = nullptr) const;

 private:
  const plugin::BackendRecord& record_;
  int32_t index_;
  std::shared_ptr<const Options> options_;
  void* state_;
  oar_target target_{sizeof target_, 0, 24};
};

// Says that another library may use this device tensor on streams of its own.
void mark_shared(const Variable& tensor);

// The chosen backend, then the host backends that take what it lacks.
class Backends {
 public:
  // `device` is a name with an optional index, as in "cuda:1".
  Backends(std::string_view device, const std::shared_ptr<const Options>& options);

  const Backend& chosen() const { return *all_[0]; }
  std::span<const SharedBackend> fallbacks() const { return std::span(all_).subspan(1); }
  std::span<const SharedBackend> on_host() const {
    return chosen().is_host() ? std::span(all_) : fallbacks();
  }

 private:
  std::vector<SharedBackend> all_;
};

struct Kernel {
  // Null if each of the backend's kernels for the operator declines.
  static std::unique_ptr<Kernel> create(const Backend& backend, const Operation& op);
  static std::unique_ptr<Kernel> create(std::span<const SharedBackend> backends,
                                        const Operation& op);
  ~Kernel();

  const oar_kernel_def& def;
  const Backend& backend;
  void* state;
  std::string label;
  std::vector<uint32_t> operand_flags;
  std::vector<uint32_t> result_flags;
  uint32_t flags;
};

}  // namespace oarlock::exec
