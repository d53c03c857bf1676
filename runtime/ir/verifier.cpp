#include "ir/verifier.hpp"

#include <set>
#include <unordered_set>

#include "ir/catalog.hpp"

namespace oarlock::ir {
namespace {

bool is_visible(const Value& value, const Operation* user) {
  if (value.producer && value.producer->info.is_erased) return false;
  while (user && user->block != value.block()) {
    user = user->block->parent;
    if (user && (user->info.traits & OAR_TRAIT_ISOLATED))
      fail("it uses a value from outside ", user->name(), ", which is isolated");
  }
  return user && (!value.producer || value.producer->order < user->order);
}

class Verifier {
 public:
  explicit Verifier(const Program& program) : program_(program) {}

  void verify(const Block& block, int nesting) {
    require(nesting <= kMaxNesting, "regions nest deeper than the limit of ", kMaxNesting);
    for (const Operation* op = block.first; op; op = op->next) {
      with_context([&] { return op->describe(); }, [&] { verify(*op); });
      for (const Region* region : op->regions) verify(*region, nesting + 1);
    }
  }

 private:
  void verify(const Operation& op) {
    for (size_t i = 0; i < op.operands.size(); ++i) {
      require(!op.operands[i] || is_visible(*op.operands[i], &op), "operand ", i,
              " is not defined before it");
    }
    if (!op.record) return;
    for (const Region* region : op.regions) {
      require(region->last && region->last->record == builtin_.yield,
              "a region does not end in builtin.yield");
    }
    if (op.record == builtin_.yield) {
      require(!op.next && op.block->parent, "it may only end a region");
    } else if (op.record == builtin_.input) {
      verify_port(op, *op.results[0], input_names_);
    } else if (op.record == builtin_.output) {
      verify_port(op, *op.operands[0], output_names_);
    } else if (op.record == builtin_.set_parameter) {
      written_parameters_.insert(op.attr("name")->string());
    } else if (op.record == builtin_.get_parameter) {
      const std::string_view name = op.attr("name")->string();
      require(program_.parameter(name) || written_parameters_.contains(name),
              "there is no parameter '", name, "'");
    }
  }

  static void verify_port(const Operation& op, const Value& value,
                          std::unordered_set<std::string_view>& names) {
    const std::string_view name = op.attr("name")->string();
    require(!op.block->parent, "it cannot be inside a region");
    require(names.insert(name).second, "the name '", name, "' is used twice");
    require(op.results.empty() || value.type->is_tensor(), "'", name, "' is ", value.type->text,
            ", not a tensor");
  }

  const Program& program_;
  const Builtin& builtin_ = builtin();
  std::unordered_set<std::string_view> input_names_;
  std::unordered_set<std::string_view> output_names_;
  std::unordered_set<std::string_view> written_parameters_;
};

}  // namespace

void verify(const Program& program) { Verifier(program).verify(*program.body, 0); }

void require_known_operators(const Program& program, std::string_view note) {
  std::set<std::string_view> unknown;
  program.body->walk([&](const Operation& op) {
    if (!op.record) unknown.insert(op.name());
  });
  if (!unknown.empty()) {
    unsupported("no loaded plugin defines ",
                unknown.size() == 1 ? "the operator " : "the operators ", comma_separated(unknown),
                note);
  }
}

}  // namespace oarlock::ir
