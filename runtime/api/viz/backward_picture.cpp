// Drawing a backward graph, with the gradients that pass through it.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include "api/eager/node.hpp"
#include "api/viz/diagram.hpp"
#include "oarlock/functions.hpp"
#include "oarlock/viz.hpp"

namespace oarlock::viz {
namespace {

using Cell = Diagram::Cell;
using Nodes = std::vector<std::shared_ptr<api::Node>>;

double norm_of(const std::vector<Tensor>& gradients) {
  double squares = 0;
  for (const Tensor& gradient : gradients) {
    if (!gradient) continue;
    const Tensor wide = cast(gradient.detach().to("cpu"), DType::kF64).contiguous();
    for (const double x : std::span(wide.data<double>(), wide.size())) squares += x * x;
  }
  return std::sqrt(squares);
}

// Each comes after those that it leads to, as the calls came.
Nodes nodes_behind(const std::vector<Tensor>& tensors) {
  std::map<uint64_t, std::shared_ptr<api::Node>> found;
  Nodes open;
  const auto reach = [&](const std::shared_ptr<api::Node>& node) {
    if (node && found.emplace(node->sequence, node).second) open.push_back(node);
  };
  for (const Tensor& tensor : tensors) {
    api::expect(!api::state_of(tensor).stop_gradient, "the tensor ", tensor,
                " stops gradients, so it has no backward graph");
    reach(api::state_of(tensor).edge.node);
  }
  while (!open.empty()) {
    const std::shared_ptr<api::Node> node = std::move(open.back());
    open.pop_back();
    for (const api::Edge& edge : node->next) reach(edge.node);
  }
  Nodes nodes;
  for (auto& [sequence, node] : found) nodes.push_back(std::move(node));
  return nodes;
}

// What the latest `backward` showed. Its hooks may run on any thread.
struct Norms {
  void note(size_t node, double norm) {
    const std::lock_guard lock(mutex);
    if (of_node[node]) {  // Another pass has begun.
      std::ranges::fill(of_node, std::nullopt);
      first_nan.reset();
    }
    of_node[node] = norm;
    if (std::isnan(norm) && !first_nan) first_nan = node;
  }

  std::mutex mutex;
  std::vector<std::optional<double>> of_node;
  std::optional<size_t> first_nan;
};

class WatchedGraph {
 public:
  explicit WatchedGraph(const std::vector<Tensor>& tensors) : nodes_(nodes_behind(tensors)) {
    norms_->of_node.resize(nodes_.size());
    for (size_t i = 0; i < nodes_.size(); ++i) {
      hooks_.push_back(GradNode(nodes_[i]).register_prehook(
          [norms = norms_, i](const auto& gradients) { norms->note(i, norm_of(gradients)); }));
    }
  }
  WatchedGraph(const WatchedGraph&) = delete;
  ~WatchedGraph() {
    for (const HookHandle& hook : hooks_) hook.remove();
  }

  Diagram diagram() const {
    const std::lock_guard lock(norms_->mutex);
    Diagram diagram{.arrows_point_back = true};
    std::map<const api::Node*, size_t> rows;
    for (const std::shared_ptr<api::Node>& node : nodes_) {
      const size_t row = rows[node.get()] = diagram.add(row_of(diagram.rows.size()));
      for (const api::Edge& edge : node->next) {
        if (edge.node) diagram.links.push_back({rows.at(edge.node.get()), row});
      }
    }
    return diagram;
  }

 private:
  Diagram::Row row_of(size_t index) const {
    const api::Node& node = *nodes_[index];
    const std::vector<TensorInfo> results = GradNode(nodes_[index]).input_meta();
    std::string types;
    for (const TensorInfo& result : results)
      types += cat(types.empty() ? "" : ", ", result.dtype, AsShape{result.shape});
    std::erase(types, ' ');
    const bool is_named = node.leaf() && !results[0].name.empty();
    Diagram::Row row{
        {{is_named ? results[0].name : std::string(node.name()), Cell::kTitle}, {types}},
        node.leaf() ? colour::kWeight : colour::kPlain};

    std::optional<double> norm = norms_->of_node[index];
    const Tensor leaf(node.leaf() ? node.leaf()->lock() : nullptr);
    if (!norm && leaf && leaf.grad()) norm = norm_of({leaf.grad()});
    if (!norm) return row;
    char text[32];
    std::snprintf(text, sizeof text, "|grad| %.3g", std::abs(*norm));
    row.cells.push_back({text, Cell::kNumber, std::isfinite(*norm) ? "" : colour::kWarning});
    if (norms_->first_nan == index) {
      row.fill = colour::kAlarm;
      row.cells.back() = {"first NaN", Cell::kTitle};
    }
    return row;
  }

  Nodes nodes_;
  std::shared_ptr<Norms> norms_ = std::make_shared<Norms>();
  std::vector<HookHandle> hooks_;
};

}  // namespace

Picture draw(const std::vector<Tensor>& tensors, const DrawOptions& options) {
  return Picture([graph = std::make_shared<WatchedGraph>(tensors), options] {
    Diagram diagram = graph->diagram();
    diagram.joins_runs = !options.expand;
    return to_dot(std::move(diagram));
  });
}

}  // namespace oarlock::viz
