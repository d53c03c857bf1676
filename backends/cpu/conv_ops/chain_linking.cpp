// Joins chains that feed one another. Which of the layers then run together is the planner's
// choice, for each input size.
#include "conv_ops/registration.hpp"
#include "conv_ops/steps.hpp"

namespace oarlock::cpu::conv {
namespace {

using sdk::Op;

constexpr size_t kMaxLayers = 24;
// While a chain is packed, all its weights are held twice.
constexpr int64_t kMaxChainWeights = 1 << 19;

int64_t weight_count(Op chain) {
  int64_t count = 0;
  for (const sdk::Value weight : chain.operands().subspan(kFirstWeight)) {
    count += sdk::element_count(weight.dims());
  }
  return count;
}

bool worth_linking(Op producer, Op consumer) {
  const size_t operands = producer.operands().size() + consumer.operands().size();
  if (operands - 2 * kFirstWeight > 2 * kMaxLayers) return false;
  if (weight_count(producer) + weight_count(consumer) > kMaxChainWeights) return false;
  return !make_layer(layers_of(producer).entries().back().spec)->runs_alone() &&
         !make_layer(layers_of(consumer).entries().front().spec)->runs_alone();
}

void link_to_producer(sdk::Builder& builder, Op consumer) {
  if (!consumer.is(kChainOp) || consumer.operand(kInputGate)) return;
  const Op producer = consumer.operand(kInput).producer(kChainOp);
  if (!producer || producer.result().use_count() != 1 || producer.block() != consumer.block() ||
      producer.operand(kOutputGate) || producer.operand(kResidual) ||
      producer.attr("winograd") != consumer.attr("winograd") ||
      !worth_linking(producer, consumer)) {
    return;
  }
  sdk::Values operands{producer.operand(kInput), producer.operand(kInputGate),
                       consumer.operand(kOutputGate), consumer.operand(kResidual)};
  std::vector<sdk::Attr> steps;
  for (const Op chain : {producer, consumer}) {
    std::ranges::copy(chain.operands().subspan(kFirstWeight), std::back_inserter(operands));
    std::ranges::copy(chain.attr("steps").as_array(), std::back_inserter(steps));
  }
  builder.insert_before(consumer);
  builder.set_location(producer.location());
  builder.replace(consumer, builder(kChainOp, operands,
                                    {{"steps", steps}, {"winograd", consumer.attr("winograd")}}));
  builder.erase(producer);
}

}  // namespace

void add_chain_linking(sdk::Registrar& registrar) {
  registrar.add_pass(
      {.name = "cpu-link-chains",
       .doc = "Joins convolutions that feed one another, so that the images between "
              "them can stay in cache.",
       .stage = OAR_STAGE_BACKEND,
       .order = kChainLinkingOrder,
       .backend = "cpu",
       .run = [](sdk::Builder& builder) { builder.apply_patterns(link_to_producer); }});
}

}  // namespace oarlock::cpu::conv
