#include "exec/placement.hpp"

#include <algorithm>
#include <set>

#include "ir/lowering.hpp"

namespace oarlock::exec {
namespace {

constexpr int64_t kMaxShapeElements = 64;

bool is_small(const Value* value) {
  const auto count_of = [](Ints dims) {
    int64_t count = 1;
    for (const int64_t dim : dims)
      count = dim < 0 || dim > kMaxShapeElements ? INT32_MAX
                                                 : std::min<int64_t>(count * dim, INT32_MAX);
    return count;
  };
  return value->type->is_tensor() && count_of(value->type->dims) <= kMaxShapeElements;
}

// The others are slots of the schedule, not steps.
bool needs_kernel(const Operation& op) {
  return op.record != builtin().input && op.record != builtin().output &&
         op.record != builtin().constant && op.record != builtin().yield;
}

class Placer {
 public:
  Placer(Builder& builder, const Backends& backends, const PlacementOptions& options)
      : builder_(builder), backends_(backends), options_(options) {}

  // Backwards, so that each operation's users are placed before it, decompositions included.
  void place(Block& block) {
    for (Operation* op = block.last; op;) {
      Operation* done = op->next;
      if (op->is_dead()) {
        builder_.erase(*op);
      } else if (needs_kernel(*op)) {
        place(*op);
      }
      op = !op->info.is_erased ? op->previous : done ? done->previous : block.last;
    }
  }

  Placements finish(bool strict) {
    if (!missing_.empty()) {
      unsupported("no loaded backend has a kernel for ", comma_separated(missing_),
                  plugin::note_on_skipped_plugins());
    }
    if (strict && !fallbacks_.empty()) {
      unsupported("strict is set, and the backend ", backends_.chosen().name(),
                  " has no kernel for ", comma_separated(fallbacks_));
    }
    return std::move(placements_);
  }

 private:
  void place(Operation& op) {
    if (std::ranges::count(options_.decomposed, op.name()) > 0 && decompose(builder_, op)) return;
    Placed placed{.is_shape_arithmetic = is_shape_arithmetic(op)};
    placed.kernel = placed.is_shape_arithmetic ? Kernel::create(backends_.on_host(), op) : nullptr;
    if (!placed.kernel) {
      placed.is_shape_arithmetic = false;
      placed.kernel = Kernel::create(backends_.chosen(), op);
    }
    if (!placed.kernel) {
      if (takes_primitives() && decompose(builder_, op)) return;
      placed.kernel = Kernel::create(backends_.fallbacks(), op);
      if (!placed.kernel && decompose(builder_, op)) return;
      placed.is_fallback = true;
      (placed.kernel ? fallbacks_ : missing_).insert(name_with_dtype(op));
      if (!placed.kernel) return;
    }
    if (!options_.keeps_constants) release_packed_constants(op, *placed.kernel);
    placements_.emplace(&op, std::move(placed));
    for (Region* region : regions_that_run(op)) place(*region);
  }

  // A backend that only compiles subgraphs would get nothing of a decomposition.
  bool takes_primitives() {
    const auto has_kernel = [&](const OpRecord* op) {
      return !(op->def.traits & OAR_TRAIT_COMPILED_REGIONS) &&
             !plugin::find_kernels(backends_.chosen().name(), op->name).empty();
    };
    if (!takes_primitives_) takes_primitives_ = std::ranges::any_of(all_ops(), has_kernel);
    return *takes_primitives_;
  }

  static std::string name_with_dtype(const Operation& op) {
    const bool has_tensor =
        !op.operands.empty() && op.operands[0] && op.operands[0]->type->is_tensor();
    return has_tensor ? cat(op.name(), " on ", op.operands[0]->type->dtype())
                      : std::string(op.name());
  }

  bool decides_a_shape(const Use& use, const Block* block) const {
    const auto user = placements_.find(use.user);
    if (user == placements_.end() || use.user->block != block) return false;
    const OperandSpec& spec = use.user->record->signature.operand(use.operand);
    return spec.contents_give_shape ||
           (user->second.is_shape_arithmetic && !spec.only_shape_is_read);
  }

  bool is_shape_arithmetic(const Operation& op) const {
    if (!(op.info.traits & OAR_TRAIT_PURE) || !op.regions.empty() || has_dynamic_results(op))
      return false;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const Value* operand = op.operands[i];
      if (operand && !is_small(operand) && !op.record->signature.operand(i).only_shape_is_read)
        return false;
    }
    return std::ranges::all_of(op.results, is_small) &&
           std::ranges::any_of(op.results, [&](const Value* result) {
             return std::ranges::any_of(
                 result->uses, [&](const Use& use) { return decides_a_shape(use, op.block); });
           });
  }

  // At once, so that a model's weights are never all held twice.
  void release_packed_constants(const Operation& op, const Kernel& kernel) {
    for (size_t i = 0; i < op.operands.size(); ++i) {
      Value* operand = op.operands[i];
      if ((kernel.operand_flags[i] & OAR_OPERAND_PACKED) &&
          ++packed_uses_[operand] == operand->uses.size()) {
        operand->constant = {};
      }
    }
  }

  Builder& builder_;
  const Backends& backends_;
  const PlacementOptions& options_;
  Placements placements_;
  std::unordered_map<const Value*, size_t> packed_uses_;
  std::set<std::string> missing_;
  std::set<std::string> fallbacks_;
  std::optional<bool> takes_primitives_;
};

}  // namespace

bool has_dynamic_results(const Operation& op) {
  return op.record->signature.has_dynamic_result || !op.record->def.shape_rule ||
         !std::ranges::all_of(op.results,
                              [](const Value* result) { return result->type->is_tensor(); });
}

Placements place(Builder& builder, const Backends& backends, bool strict,
                 const PlacementOptions& options) {
  Placer placer(builder, backends, options);
  placer.place(*builder.program.body);
  return placer.finish(strict);
}

}  // namespace oarlock::exec
