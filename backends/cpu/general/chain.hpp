// Chains of elementwise steps, made from operations and back into them.
#pragma once

#include "drivers/elementwise.hpp"
#include "drivers/elementwise_chain.hpp"
#include "oarlock/sdk/builder.hpp"

namespace oarlock::cpu {

// The `tensor` operators that a link can stand for, with their dialect's name.
std::vector<std::string> linkable_operators();
// Empty if no link can stand for the operation. Its operands are numbered from 0.
std::optional<Link> link_for(sdk::Op op);
// Of a cpu.elementwise, or of an operation that a link can stand for.
std::optional<Elementwise> elementwise_of(sdk::Op op);

std::string print_chain(const Chain& chain);
// Of a cpu.elementwise.
Chain parse_chain(sdk::Op op);

sdk::Value expand_chain(sdk::Builder& builder, const Chain& chain, sdk::ValueList inputs);

}  // namespace oarlock::cpu
