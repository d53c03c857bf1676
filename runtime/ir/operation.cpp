#include "ir/operation.hpp"

#include <algorithm>

#include "ir/catalog.hpp"

using namespace oarlock;
using namespace oarlock::ir;

namespace {

constexpr uint64_t kOrderGap = uint64_t{1} << 32;

bool has_no_effect(const Operation& op) {
  if (op.record != builtin().yield && !(op.info.traits & (OAR_TRAIT_PURE | OAR_TRAIT_RANDOM)))
    return false;
  for (const Region* region : op.regions) {
    for (const Operation* inner = region->first; inner; inner = inner->next) {
      if (!has_no_effect(*inner)) return false;
    }
  }
  return true;
}

}  // namespace

void oar_value::set_constant(Variable variable) {
  const sdk::Tensor tensor = variable.tensor();
  if (tensor && tensor.dtype() == DType::kBool) {  // Kernels rely on it, and a file may lie.
    for (const uint8_t byte : std::span(tensor.data<uint8_t>(), tensor.bytes()))
      require(byte <= 1, "a bool is 0 or 1, not ", int{byte});
  }
  constant = std::move(variable);
  if (tensor && (is_integer(tensor.dtype()) || tensor.dtype() == DType::kBool) &&
      tensor.count() <= static_cast<int64_t>(Dims::kCapacity)) {
    const Dims elements = tensor.ints();
    known.assign(elements.begin(), elements.end());
  }
}

std::string oar_op::describe() const {
  const std::string place = line > 0 ? cat("line ", line, ", column ", column, ": ") : "";
  return location().empty() ? cat(place, name()) : cat(place, name(), " (", location(), ")");
}

const Attribute* oar_op::attr(std::string_view attr_name) const {
  for (const oar_named_attr& entry : attrs) {
    if (from_abi(entry.name) == attr_name) return entry.value;
  }
  return nullptr;
}

bool oar_op::is_dead() const {
  return std::ranges::all_of(results, [](const Value* result) { return result->uses.empty(); }) &&
         record != builtin().yield && has_no_effect(*this);
}

void oar_op::set_operand(size_t index, Value* value) {
  if (Value* old = operands[index]) {
    const Use moved = old->uses.back();
    old->uses[use_positions[index]] = moved;
    moved.user->use_positions[moved.operand] = use_positions[index];
    old->uses.pop_back();
  }
  operands[index] = value;
  if (value) {
    use_positions[index] = value->uses.size();
    value->uses.push_back({this, index});
  }
}

void oar_op::set_operands(std::span<Value* const> values) {
  for (size_t i = 0; i < operands.size(); ++i) set_operand(i, nullptr);
  operands.resize(values.size());
  use_positions.resize(values.size());
  for (size_t i = 0; i < values.size(); ++i) set_operand(i, values[i]);
  update_info();
}

void oar_op::update_info() {
  info.operands = operands.data();
  info.operand_count = operands.size();
  info.results = results.data();
  info.result_count = results.size();
  info.attrs = attrs.data();
  info.attr_count = attrs.size();
  info.regions = regions.data();
  info.region_count = regions.size();
}

void oar_block::insert(Operation* op, Operation* before) {
  op->block = this;
  op->next = before;
  op->previous = before ? before->previous : last;
  (op->previous ? op->previous->next : first) = op;
  (before ? before->previous : last) = op;
  for (const Region* region : op->regions) nesting = std::max(nesting, region->nesting + 1);
  renumber_from(op);
}

// Spreads out as few operations as it takes, so that insertions stay cheap wherever they cluster.
void oar_block::renumber_from(Operation* op) {
  uint64_t order = op->previous ? op->previous->order : 0;
  uint64_t count = 1;
  Operation* end = op->next;
  for (; end && end->order - order <= count * count; end = end->next) ++count;
  const uint64_t gap = end ? (end->order - order) / (count + 1) : kOrderGap;
  for (; op != end; op = op->next) op->order = order += gap;
}

void oar_block::unlink(Operation* op) {
  (op->previous ? op->previous->next : first) = op->next;
  (op->next ? op->next->previous : last) = op->previous;
}
