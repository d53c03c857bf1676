// A node of the backward graph.
#pragma once

#include "api/eager/state.hpp"

namespace oarlock::api {

// What a node remembers of a tensor whose gradient it takes.
struct ResultType {
  std::shared_ptr<const Layout> layout;
  Device device;

  Tensor zeros() const;
  // `gradient` with this dtype and on this device. Fails if it has another shape.
  Tensor conform(Tensor gradient, std::string_view source) const;
};

struct Hook {
  // They run in this order, except that the first two run as they were registered.
  enum Kind { kOfTensor, kRetainsGradient, kOfNode };

  Kind kind;
  std::function<void(TensorList& gradients)> run;
};

}  // namespace oarlock::api

class oarlock::GradNode::State : public std::enable_shared_from_this<State> {
 public:
  State();
  virtual ~State();

  virtual std::string_view name() const = 0;
  // From a gradient for each result to one for each of `next`; either may be no tensor. Unless
  // `keep`, it then frees what it saved.
  virtual api::TensorList apply(api::TensorList gradients, bool keep) = 0;
  // Null unless it ends the graph at a leaf.
  virtual const std::weak_ptr<Tensor::State>* leaf() const { return nullptr; }
  // Whether this edge belongs to a number, not to a tensor of the caller's.
  virtual bool is_literal(size_t /*edge*/) const { return false; }

  void add_input(const Tensor& input);
  void add_result(const Tensor& result);

  HookHandle add_hook(api::Hook hook);
  std::vector<std::shared_ptr<const api::Hook>> hooks();

  const uint64_t sequence;  // Above that of every node in `next`.
  boost::container::small_vector<api::Edge, 2> next;
  boost::container::small_vector<api::ResultType, 1> results;

 protected:
  [[noreturn]] void refuse_second_pass() const;

  std::mutex mutex_;

 private:
  std::vector<std::shared_ptr<const api::Hook>> hooks_;
};
