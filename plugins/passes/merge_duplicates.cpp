// Common subexpressions: an operation is replaced by an equal one that comes before it.
#include <cstring>
#include <unordered_set>

#include "passes.hpp"

namespace oarlock::passes {
namespace {

// Larger constants are equal only if they share their memory. Reading every weight would cost load
// time, and a weight with one use can be changed in place.
constexpr size_t kComparedBytes = 256;

// What identifies a constant of a given type.
struct Contents {
  explicit Contents(Op constant) {
    const Tensor tensor = constant.result().constant().tensor();
    if (tensor && tensor.bytes() <= kComparedBytes) {
      bytes = {tensor.data<char>(), tensor.bytes()};
    } else {
      address = tensor ? tensor.data() : constant.abi();
    }
  }
  bool operator==(const Contents&) const = default;

  std::string_view bytes;
  const void* address = nullptr;
};

size_t hash_of(const void* pointer) { return std::hash<const void*>()(pointer); }

struct Hash {
  size_t operator()(Op op) const {
    constexpr size_t kOddMultiplier = 0x9e3779b97f4a7c15;
    size_t hash = std::hash<std::string_view>()(op.name());
    if (op.is("builtin.constant")) {
      const Contents contents(op);
      return std::hash<std::string_view>()(contents.bytes) ^ hash_of(contents.address);
    }
    const bool in_any_order = op.has_trait(OAR_TRAIT_COMMUTATIVE);
    for (const Value operand : op.operands()) {
      hash = (in_any_order ? hash : hash * kOddMultiplier) + hash_of(operand.abi());
    }
    for (const oar_named_attr& attr : op.attrs())
      hash = hash * kOddMultiplier + hash_of(attr.value);
    return hash;
  }
};

struct Equal {
  bool operator()(Op a, Op b) const {
    if (a.name() != b.name() || a.results().size() != b.results().size()) return false;
    if (a.is("builtin.constant")) {
      return a.result().type() == b.result().type() && Contents(a) == Contents(b);
    }
    const auto same_attr = [](const oar_named_attr& x, const oar_named_attr& y) {
      return x.value == y.value && from_abi(x.name) == from_abi(y.name);
    };
    if (!std::ranges::equal(a.attrs(), b.attrs(), same_attr)) return false;
    return a.has_trait(OAR_TRAIT_COMMUTATIVE)
               ? std::ranges::is_permutation(a.operands(), b.operands())
               : std::ranges::equal(a.operands(), b.operands());
  }
};

void merge_in(Builder& b, Block block, std::unordered_set<Op, Hash, Equal>& visible) {
  std::vector<Op> added;
  for (const Op op : block.ops()) {
    for (size_t i = 0; i < op.region_count() && !op.has_trait(OAR_TRAIT_COMPILED_REGIONS); ++i) {
      std::unordered_set<Op, Hash, Equal> nothing;
      merge_in(b, op.region(i), op.has_trait(OAR_TRAIT_ISOLATED) ? nothing : visible);
    }
    if (op.region_count() > 0 || !op.has_trait(OAR_TRAIT_PURE) || !is_removable(op)) continue;
    const auto [first, is_new] = visible.insert(op);
    if (is_new) {
      added.push_back(op);
    } else {
      b.replace(op, first->results());
    }
  }
  if (!block.parent()) return;
  for (const Op op : added) visible.erase(op);
}

}  // namespace

void merge_duplicates(Builder& b) {
  std::unordered_set<Op, Hash, Equal> visible;
  merge_in(b, b.program().body(), visible);
}

}  // namespace oarlock::passes
