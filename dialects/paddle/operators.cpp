#include "operators.hpp"

#include "gradients.hpp"
#include "lowering/lod.hpp"
#include "oarlock/sdk/plugin.hpp"

namespace oarlock::paddle {
namespace {

class HostKernel : public Kernel {
 public:
  HostKernel(Op op, Run run) : op_(op), run_(run) {}
  void run(const Call& call) const override { run_(op_, call); }

 private:
  Op op_;
  Run run_;
};

std::string full_name(std::string_view name) { return std::string("paddle.").append(name); }

Lowering scoped(Lower lower) {
  if (!lower) return nullptr;
  return [lower = std::move(lower)](Builder& builder, Op op) -> Values {
    const Scope scope(builder, kExpressionRules);
    return lower(op);
  };
}

void inherit_lod(Op op, Values& results) {
  if (results.empty() || !results[0] || find_offsets(results[0])) return;
  if (!results[0].type().is_tensor() || results[0].rank() == 0) return;
  for (const Value operand : op.operands()) {
    if (const Value offsets = find_offsets(operand)) {
      results[0] = with_lod(results[0], offsets);
      return;
    }
  }
}

}  // namespace

void Operators::add(std::string_view name, std::string_view signature, std::string_view doc,
                    Lower lower) {
  add_sequence(name, signature, doc, [lower = std::move(lower)](Op op) {
    Results results = lower(op);
    inherit_lod(op, results);
    return results;
  });
}

void Operators::add_sequence(std::string_view name, std::string_view signature,
                             std::string_view doc, Lower lower) {
  add_typed(name, signature, doc, nullptr, std::move(lower));
}

void Operators::add_typed(std::string_view name, std::string_view signature, std::string_view doc,
                          Rule rule, Lower lower) {
  registrar_.add_op({.name = full_name(name),
                     .signature = signature,
                     .doc = doc,
                     .shape_rule = rule,
                     .lower = scoped(std::move(lower)),
                     .gradient = own_gradient(name)});
}

void Operators::add_host(std::string_view name, std::string_view signature, std::string_view doc,
                         Rule rule, Run run, Lower lower) {
  add_typed(name, signature, doc, rule, std::move(lower));
  add_kernel(name, run);
}

void Operators::add_effect(std::string_view name, std::string_view signature, std::string_view doc,
                           Run run, Lower lower) {
  registrar_.add_op({.name = full_name(name),
                     .signature = signature,
                     .doc = doc,
                     .traits = 0,
                     .shape_rule = [](ShapeQuery&) {},
                     .lower = scoped(std::move(lower))});
  add_kernel(name, run);
}

void Operators::add_kernel(std::string_view name, Run run) {
  registrar_.add_kernel("reference", full_name(name), [run](KernelSetup& setup) {
    return std::make_unique<HostKernel>(setup.op(), run);
  });
}

}  // namespace oarlock::paddle
