// The table that every file under operators/ and kernels/ adds its records to.
#pragma once

#include <functional>
#include <string>

#include "lowering/operands.hpp"

namespace oarlock::sdk {
class Call;
class Registrar;
class ShapeQuery;
}  // namespace oarlock::sdk

namespace oarlock::paddle {

// What replaces an operation's results. Those left out or null may not be used by the program.
struct Results : Values {
  Results(Value only) : Values{only} {}
  Results(Values all) : Values(std::move(all)) {}
  Results(std::initializer_list<Value> all) : Values(all) {}
};

using Lower = std::function<Results(Op)>;
using Rule = void (*)(ShapeQuery&);
using Run = void (*)(Op, const Call&);

class Operators {
 public:
  explicit Operators(Registrar& registrar) : registrar_(registrar) {}

  // Names have no "paddle." before them. The first result inherits the LoD of the first operand
  // that has one.
  void add(std::string_view name, std::string_view signature, std::string_view doc, Lower lower);
  // The lowering decides about LoD itself.
  void add_sequence(std::string_view name, std::string_view signature, std::string_view doc,
                    Lower lower);
  // With a shape rule of its own. `lower` may be null, or give no values to leave the operation.
  void add_typed(std::string_view name, std::string_view signature, std::string_view doc, Rule rule,
                 Lower lower = nullptr);
  // Has no `tensor` equivalent, and runs on the host.
  void add_host(std::string_view name, std::string_view signature, std::string_view doc, Rule rule,
                Run run, Lower lower = nullptr);
  // Runs on the host for its effect, and has no result.
  void add_effect(std::string_view name, std::string_view signature, std::string_view doc, Run run,
                  Lower lower);

  Registrar& registrar() { return registrar_; }

 private:
  void add_kernel(std::string_view name, Run run);

  Registrar& registrar_;
};

void add_activations(Operators& ops);
void add_anchors(Operators& ops);
void add_arithmetic(Operators& ops);
void add_boxes(Operators& ops);
void add_control_flow(Operators& ops);
void add_convolutions(Operators& ops);
void add_creation(Operators& ops);
void add_decoding(Operators& ops);
void add_diagonals(Operators& ops);
void add_einsum(Operators& ops);
void add_fused(Operators& ops);
void add_indexing(Operators& ops);
void add_linear_algebra(Operators& ops);
void add_lists(Operators& ops);
void add_lod(Operators& ops);
void add_logic(Operators& ops);
void add_losses(Operators& ops);
void add_math(Operators& ops);
void add_matrices(Operators& ops);
void add_normalisation(Operators& ops);
void add_pool_indices(Operators& ops);
void add_pooling(Operators& ops);
void add_proposals(Operators& ops);
void add_quantisation(Operators& ops);
void add_rearrangement(Operators& ops);
void add_recurrent(Operators& ops);
void add_reductions(Operators& ops);
void add_region_pooling(Operators& ops);
void add_resampling(Operators& ops);
void add_sequences(Operators& ops);
void add_shapes(Operators& ops);
void add_slicing(Operators& ops);
void add_sorting(Operators& ops);
void add_special_functions(Operators& ops);
void add_suppression(Operators& ops);

}  // namespace oarlock::paddle
