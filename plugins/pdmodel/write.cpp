#include "format.hpp"
#include "oarlock/paddle/types.hpp"
#include "oarlock/paddle/weights.hpp"
#include "oarlock/paddle/writing.hpp"
#include "operator_writer.hpp"

namespace oarlock::pdmodel {
namespace {

using namespace sdk;

constexpr int64_t kWrittenVersion = 2006002;

bool has_counterpart(Op op) {
  return op.is("paddle.if") || op.is("paddle.while") || op.is("paddle.select_input") ||
         op.is("paddle.undefined") || has_legacy_operator(op);
}

// Inputs, outputs and parameters are known by their variables' names.
std::set<std::string> public_names(Program program) {
  std::set<std::string> names;
  for (size_t i = 0; i < program.parameter_count(); ++i) names.emplace(program.parameter_name(i));
  for (const Op op : program.body().ops()) {
    if (!op.is("builtin.input") && !op.is("builtin.output")) continue;
    const std::string_view name = op.string_attr("name");
    if (op.is("builtin.input") && op.result().use_count() > 0 && program.parameter(name).type) {
      unsupported("in the legacy format an input and a parameter cannot share the name '", name,
                  "'");
    }
    names.emplace(name);
  }
  for (const char* reserved : {"feed", "fetch", "@EMPTY@"})
    require(!names.contains(reserved), "the legacy format reserves the name '", reserved, "'");
  return names;
}

void set_block(wire::Operator& op, int32_t index) {
  wire::Attribute& attribute = *op.add_attributes();
  attribute.set_name("sub_block");
  attribute.set_kind(kBlockAttribute);
  attribute.set_block(index);
}

class Writer {
 public:
  Writer(Program program, wire::Program& out)
      : program_(program),
        context_(host->ir->program_context(program.abi())),
        blocks_(out, public_names(program)),
        operators_(blocks_, context_) {}

  void write() {
    blocks_.declare("feed", kFeedVariable).set_persistable(true);
    blocks_.declare("fetch", kFetchVariable).set_persistable(true);
    const std::set<std::string_view> state = paddle::optimizer_state_of(program_);
    for (size_t i = 0; i < program_.parameter_count(); ++i) {
      const std::string name(program_.parameter_name(i));
      wire::Variable& variable = blocks_.declare(name, program_.parameter(name).type);
      variable.set_persistable(true);
      variable.set_is_parameter(!state.contains(name));
    }
    std::vector<Op> outputs;
    int64_t column = 0;
    for (const Op op : program_.body().ops()) {
      if (op.is("builtin.input")) write_feed(op, column++);
      if (op.is("builtin.output")) outputs.push_back(op);
    }
    write_ops(program_.body());
    write_fetches(outputs);
  }

 private:
  void write_feed(Op op, int64_t column) {
    const std::string name(op.string_attr("name"));
    blocks_.declare(name, op.result().type()).set_check_feed(true);
    set_attribute(blocks_.append("feed", {{"X", {"feed"}}}, {{"Out", {name}}}), "col", Kind::kInt,
                  column);
    operators_.bind(op.result(), {name});
    if (paddle::lod_levels_of(op.result().type()) > 0) operators_.keep_lod();
  }

  void write_fetches(const std::vector<Op>& outputs) {
    Names names;
    Values values;
    for (const Op op : outputs) {
      values.push_back(op.operand(0));
      names.emplace_back(op.string_attr("name"));
      blocks_.declare(names.back(), op.operand(0).type());
    }
    copy_all(values, names, values);
    for (int64_t column = 0; column < std::ssize(names); ++column) {
      wire::Operator& fetch =
          blocks_.append("fetch", {{"X", {names[column]}}}, {{"Out", {"fetch"}}});
      set_attribute(fetch, "col", Kind::kInt, column);
    }
  }

  void write_ops(Block block) {
    for (const Op op : block.ops()) {
      try {
        write_op(op);
      } catch (Error& error) {
        error.add_context(op.name());
        throw;
      }
    }
  }

  void write_op(Op op) {
    if (op.is("builtin.get_parameter")) {
      operators_.bind(op.result(), {std::string(op.string_attr("name"))});
    } else if (op.is("paddle.undefined")) {
      const std::string name = declare_all(op.results())[0];
      if (op.result().type().is_tensor()) operators_.fill(name, op.result().type(), int64_t{0});
    } else if (op.is("paddle.if")) {
      write_if(op);
    } else if (op.is("paddle.while")) {
      write_while(op);
    } else if (op.is("paddle.select_input")) {
      Names choices;
      for (const Value choice : op.operands().subspan(1))
        choices.push_back(operators_.name_of(choice));
      select(operators_.cast(op.operand(0), DType::kI32), choices, op.result());
    } else if (!op.name().starts_with("builtin.")) {
      operators_.write(op);
    }
  }

  Names temporaries_for(ValueList values) {
    Names names;
    for (const Value value : values) names.push_back(blocks_.temporary(value.type()));
    return names;
  }

  Names declare_all(ValueList values) {
    const Names names = temporaries_for(values);
    for (size_t i = 0; i < names.size(); ++i) operators_.bind(values[i], {names[i]});
    return names;
  }

  // All at once: a target may hold another target's source. The copies take the ranks of `models`.
  void copy_all(ValueList values, const Names& targets, ValueList models) {
    const std::set<std::string> overwritten(targets.begin(), targets.end());
    Names sources;
    for (size_t i = 0; i < targets.size(); ++i) {
      const Type type = models[i].type();
      sources.push_back(operators_.name_of(values[i]));
      const bool is_at_risk = sources[i] != targets[i] && overwritten.contains(sources[i]);
      if (is_at_risk || (type.is_tensor() && type.rank() != values[i].rank())) {
        sources[i] = blocks_.temporary(type);
        operators_.copy(values[i], sources[i], type);
      }
    }
    for (size_t i = 0; i < targets.size(); ++i) operators_.copy(sources[i], targets[i]);
  }

  BlockWriter::Closed write_block(Block block, const Names& targets, ValueList models) {
    blocks_.open_block();
    write_ops(block);
    require(block.last().operands().size() == targets.size(),
            "a region yields the wrong number of values");
    copy_all(block.last().operands(), targets, models);
    return blocks_.close_block();
  }

  void select(const std::string& mask, const Names& choices, Value result) {
    blocks_.append("select_input", {{"X", choices}, {"Mask", {mask}}},
                   {{"Out", declare_all({result})}});
  }

  // Each branch is a block with variables of its own, between which select_input chooses.
  void write_if(Op op) {
    const Type flag = context_.tensor_type(DType::kBool, op.operand(0).dims());
    const Names conditions = {operators_.cast(op.operand(0), DType::kBool),
                              blocks_.temporary(flag)};
    blocks_.append("logical_not", {{"X", {conditions[0]}}}, {{"Out", {conditions[1]}}});
    const Names results[] = {temporaries_for(op.results()), temporaries_for(op.results())};
    for (const int side : {0, 1}) {
      const BlockWriter::Closed body = write_block(op.region(side), results[side], op.results());
      wire::Operator& out =
          blocks_.append("conditional_block", {{"Cond", {conditions[side]}}, {"Input", body.reads}},
                         {{"Out", body.writes}, {"Scope", {blocks_.temporary(kScopesVariable)}}});
      set_attribute(out, "is_scalar_condition", Kind::kBool, true);
      set_block(out, body.index);
    }
    const std::string mask = operators_.cast(op.operand(0), DType::kI32);
    for (size_t i = 0; i < op.results().size(); ++i)
      select(mask, {results[1][i], results[0][i]}, op.result(i));
  }

  void write_while(Op op) {
    const Block block = op.region(0);
    Values models = {op.operand(0)};
    models.insert(models.end(), block.arguments().begin(), block.arguments().end());
    Names carried = declare_all(block.arguments());
    for (size_t i = 0; i < carried.size(); ++i) operators_.bind(op.result(i), {carried[i]});
    carried.insert(carried.begin(), blocks_.temporary(op.operand(0).type()));
    copy_all(op.operands(), carried, models);

    const BlockWriter::Closed body = write_block(block, carried, models);
    // Without a read, Paddle would not keep a variable's value for a loop that never runs.
    std::set<std::string> used(body.reads.begin(), body.reads.end());
    used.insert(body.writes.begin(), body.writes.end());
    wire::Operator& out = blocks_.append(
        "while", {{"Condition", {carried[0]}}, {"X", Names(used.begin(), used.end())}},
        {{"Out", body.writes}, {"StepScopes", {blocks_.temporary(kScopesVariable)}}});
    set_attribute(out, "is_test", Kind::kBool, true);
    set_block(out, body.index);
  }

  Program program_;
  Context context_;
  BlockWriter blocks_;
  OperatorWriter operators_;
};

}  // namespace

void write(Program program, Sink& sink) {
  paddle::require_counterparts(program, "the legacy format", has_counterpart);
  google::protobuf::Arena arena;  // Frees every message, also when memory runs out.
  wire::Program& out = *google::protobuf::Arena::CreateMessage<wire::Program>(&arena);
  out.mutable_version()->set_number(kWrittenVersion);
  Writer(program, out).write();
  // Past this, protobuf would give an empty text.
  require(out.ByteSizeLong() <= INT32_MAX, "the graph is too large for protobuf");
  paddle::write_weights(program, sink);
  sink.append(sink.path(), out.SerializeAsString());
}

}  // namespace oarlock::pdmodel
