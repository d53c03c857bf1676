#include "oarlock/sdk/plugin.hpp"

#include "passes.hpp"

namespace oarlock::passes {
namespace {

// Applies the first of the patterns that matches, everywhere, until none does.
template <auto... kPatterns>
void apply(Builder& builder) {
  rewrite_everywhere(builder, [](Builder& b, Op op) { return (kPatterns(b, op) || ...); });
}

void clean_up(Builder& b) {
  apply<simplify, transpose_to_view>(b);
  merge_duplicates(b);
}

struct Pass {
  const char* name;
  const char* doc;
  void (*run)(Builder&);
};

constexpr Pass kPipeline[] = {
    {"simplify", "Folds constants and shapes, and drops identities and dead code.",
     apply<simplify>},
    {"merge-duplicates", "Computes equal operations once.", merge_duplicates},
    {"recognize-attention", "Finds attention that is spelled out.", apply<recognize_attention>},
    {"cancel-transposes", "Moves transposes until they cancel.", cancel_transposes},
    {"recognize-functions", "Finds activations and layer norms that are spelled out.",
     apply<recognize_activation, recognize_layer_norm>},
    {"fold-affines", "Folds constant scales and shifts into weights.", apply<fold_affine>},
    {"merge-linear", "Merges parallel and successive linear layers where that is cheaper.",
     apply<merge_branches, merge_chain, fold_affine>},
    {"hoist-invariants", "Moves work that each turn repeats out of loops.", hoist_invariants},
    {"clean-up", "Tidies up after the other passes.", clean_up},
};

}  // namespace
}  // namespace oarlock::passes

OARLOCK_PLUGIN("passes", "1.0", registrar) {
  registrar.require("dialect:tensor");
  // Leaves room for other plugins' passes in between.
  constexpr int32_t kOrderStep = 100;
  int32_t order = 0;
  for (const auto& pass : oarlock::passes::kPipeline) {
    order += kOrderStep;
    registrar.add_pass({.name = pass.name, .doc = pass.doc, .order = order, .run = pass.run});
  }
}
