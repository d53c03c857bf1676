// A program: a block of operations, and the parameters that they name.
#pragma once

#include <boost/container/deque.hpp>
#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "ir/operation.hpp"

namespace oarlock::ir {

using Program = oar_program;
using ValueMap = std::unordered_map<const Value*, Value*>;

// In long runs, so that a walk of a large program reads memory in order.
template <class T>
using StableList = boost::container::deque<
    T, void, boost::container::deque_options_t<boost::container::block_bytes<16384>>>;

struct Parameter {
  std::string_view name;
  const Type* type;
  Variable bytes;  // Null if it is only declared.
};

}  // namespace oarlock::ir

// Erased operations stay allocated, so no handle dangles; `clone` leaves them behind.
struct oar_program {
  explicit oar_program(std::shared_ptr<oar_context> shared = std::make_shared<oar_context>())
      : context(std::move(shared)), body(new_block()) {}
  oar_program(const oar_program&) = delete;

  // The copy shares the context, and the memory of constants and parameters.
  std::unique_ptr<oar_program> clone() const;
  // A copy of `op` in no block yet. Operands found in `values` are mapped, and results are added to
  // it.
  oar_op* clone(const oar_op& op, oarlock::ir::ValueMap& values);

  oar_op* new_op();
  oar_block* new_block() { return &blocks_.emplace_back(); }
  oar_value* add_result(oar_op& op, const oar_type* type);
  oar_value* add_argument(oar_block& block, const oar_type* type);

  // `forget_since` frees what was made after `mark`, if all of it has been erased.
  struct Mark {
    size_t ops;
    size_t values;
    size_t blocks;
  };
  Mark mark() const { return {ops_.size(), values_.size(), blocks_.size()}; }
  void forget_since(Mark mark);

  const std::vector<oarlock::ir::Parameter>& parameters() const { return parameters_; }
  const oarlock::ir::Parameter* parameter(std::string_view name) const;
  void set_parameter(std::string_view name, const oar_type* type, oarlock::sdk::Variable bytes);
  void clear_parameters();

 private:
  oarlock::ir::StableList<oar_op> ops_;
  oarlock::ir::StableList<oar_value> values_;
  std::deque<oar_block> blocks_;
  std::vector<oarlock::ir::Parameter> parameters_;
  std::unordered_map<std::string_view, size_t> parameter_indices_;

 public:
  const std::shared_ptr<oar_context> context;
  oar_block* const body;
  std::map<std::string_view, const oar_attr*> attrs;
  std::string_view format;  // The one that read it, if any.
  std::string source;       // The graph file, kept if unknown operators bar writing it. Not cloned.
};
