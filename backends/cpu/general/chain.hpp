// A chain of elementwise `tensor` operators on floats and truth values, and its text, which is the
// `steps` attribute of cpu.elementwise:
//
//   mul %0 %1, clamp %2 0 6
//
// Values are numbered: the inputs first, then the result of each link.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "micro/elementwise.hpp"
#include "oarlock/sdk/builder.hpp"

namespace oarlock::cpu {

struct Operation {
  std::string_view name;
  // A letter for each operand: f is f32, b is bool, and n is any type that can be loaded.
  std::string_view operand_types;
  DType result;
  Opcode opcode;
  int64_t cost = 1;
  float (*function)(float, float) = nullptr;
  std::string_view parameters[2];  // The names of its float attributes.
};

struct Link {
  const Operation* operation;
  int operands[3] = {};
  double parameters[2] = {};
};

struct Chain {
  int input_count = 0;
  std::vector<Link> links;
};

// The `tensor` operators that a link can stand for, with their dialect's name.
std::vector<std::string> linkable_operators();
// Empty if no link can stand for the operation. Its operands are numbered from 0.
std::optional<Link> link_for(sdk::Op op);
std::optional<Element> element_for(DType dtype);

std::string print_chain(const Chain& chain);
// Also checks the chain against the operation's operands.
Chain parse_chain(sdk::Op op);

sdk::Value expand_chain(sdk::Builder& builder, const Chain& chain, sdk::ValueList inputs);
Formula compile_chain(const Chain& chain);

}  // namespace oarlock::cpu
