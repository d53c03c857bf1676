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
#include "oarlock/sdk/error.hpp"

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

std::span<const Operation> all_operations();
// Null if there is none.
const Operation* find_operation(std::string_view name);
std::optional<Element> element_for(DType dtype);
// `type` is a letter of `operand_types`.
bool takes(char type, DType dtype);

// Also checks the chain against the dtypes of its inputs.
Chain parse_chain(std::string_view text, std::vector<DType> inputs);
Formula compile_chain(const Chain& chain);

}  // namespace oarlock::cpu
