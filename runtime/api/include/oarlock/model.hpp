// A loaded model that is called on tensors, and can be trained.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "oarlock/program.hpp"

namespace oarlock {

// It computes what the program does, as one node of the backward graph: batch norm keeps to its
// stored statistics, and nothing is dropped out. Copies share the parameters.
class OARLOCK_API Model {
 public:
  explicit Model(const Program& program, std::string_view device = "cpu");

  // Takes and gives tensors in the program's order.
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs) const;

  // The weights, as named leaves that need gradients. Statistics and settings are not among them.
  const std::vector<Tensor>& parameters() const;
  // The program as it was loaded, with the values that the parameters have now.
  Program program() const;
  // In the format that the path's ending names.
  void save(const std::filesystem::path& path) const { program().save(path); }

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace oarlock
