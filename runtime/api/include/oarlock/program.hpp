// A model as it was read: operations and parameters.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "oarlock/tensor.hpp"

namespace oarlock {

// For backends, passes and formats. An unknown key is an error. The core's own key is "passes":
// "on", "off", or names with commas between, each after + or -, as in "off,+simplify".
using Options = std::map<std::string, std::string>;

struct OperationInfo {
  std::string name;
  std::string location;  // The source layer.
  int depth;             // The number of regions around it.
  bool is_registered;
  // At depth 0: the indices, among operations of depth 0, of those whose results it or its regions
  // use.
  std::vector<size_t> producers;
};

// Copies refer to one program. Any number of threads may call it.
class OARLOCK_API Program {
 public:
  struct State;
  explicit Program(std::shared_ptr<State> state) : state_(std::move(state)) {}
  State& state() const { return *state_; }

  std::vector<TensorInfo> inputs() const;
  std::vector<TensorInfo> outputs() const;
  std::vector<TensorInfo> parameters() const;
  // In program order, each followed by those in its regions.
  std::vector<OperationInfo> operations() const;

  // Both copy. Sessions that exist keep the old value.
  Tensor parameter(std::string_view name) const;
  void set_parameter(std::string_view name, const Tensor& value);

  // The text form, without the elements of large tensors.
  std::string text() const;
  // In the format that the path's ending names, atomically. ".oir" is the text form, whole.
  void save(const std::filesystem::path& path, const Options& options = {}) const;

  // Another program, which later changes to this one do not reach. It shares the weights' memory.
  Program clone() const;

  // A program whose outputs, "0", "1" and so on, are the used tensor results of the operation with
  // this index among those of depth 0. It has none if that operation has none.
  Program up_to(size_t index) const;

 private:
  std::shared_ptr<State> state_;
};

// `model` is a folder, a graph file or a path prefix. The weights are found beside it unless given.
OARLOCK_API Program load_program(const std::filesystem::path& model,
                                 const std::filesystem::path& weights = {});
// From the contents of those files, in any format, the text form too.
OARLOCK_API Program load_program(std::span<const std::byte> graph,
                                 std::span<const std::byte> weights = {});

// Leaves either the old file or the whole new one.
OARLOCK_API void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace oarlock
