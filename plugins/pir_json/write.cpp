#include <algorithm>
#include <map>
#include <unordered_map>

#include "encode.hpp"
#include "format.hpp"
#include "oarlock/paddle/types.hpp"
#include "oarlock/paddle/weights.hpp"
#include "oarlock/paddle/writing.hpp"

namespace oarlock::pir_json {
namespace {

using namespace sdk;
using Id = int64_t;
using Ids = std::vector<Id>;

bool has_counterpart(Op op) {
  constexpr std::string_view kLegacyOnly[] = {
      "paddle.density_prior_box",  "paddle.iou_similarity", "paddle.sequence_concat",
      "paddle.sequence_expand_as", "paddle.sequence_pad",   "paddle.sequence_reshape",
      "paddle.sequence_reverse",   "paddle.sequence_unpad"};
  return std::ranges::count(kLegacyOnly, op.name()) == 0;
}

// As the file spells the operators that are not "1." and the same name.
std::string kind_for(std::string_view name) {
  if (name == "combine") return "0.combine";
  if (name == "vec_split") return "0.split";
  if (name == "vec_slice") return "0.slice";
  return name == "yield" ? "2.yield" : cat("1.", name, name == "array_write" ? "_" : "");
}

class Writer {
 public:
  explicit Writer(Program program)
      : program_(program), context_(host->ir->program_context(program.abi())) {}

  Tree write() {
    Tree body = region([&] {
      for (size_t i = 0; i < program_.parameter_count(); ++i)
        write_parameter(program_.parameter_name(i));
      for (const Op op : program_.body().ops()) write_op(op);
    });
    return {{"base_code", {{"magic", "pir"}, {"trainable", true}, {"version", kWrittenRevision}}},
            {"program", {{"regions", Tree::array({std::move(body)})}}}};
  }

 private:
  Id id_of(Value value) const {
    if (!value) return 0;
    const auto found = ids_.find(value.abi());
    if (found == ids_.end()) {
      unsupported("result ", value.result_index(), " of ", value.producer().name(),
                  " has no counterpart in PIR");
    }
    return found->second;
  }
  Ids ids_of(ValueList values) const {
    Ids ids;
    for (const Value value : values) ids.push_back(id_of(value));
    return ids;
  }
  static std::vector<Tree> types_of(ValueList values) {
    std::vector<Tree> types;
    for (const Value value : values) types.push_back(encode_type(value.type()));
    return types;
  }

  Tree region(const std::function<void()>& fill, ValueList arguments = {}) {
    const int64_t index = next_region_++;
    Tree block = {{"#", cat("block_", index)}, {"args", Tree::array()}, {"ops", Tree::array()}};
    for (const Value argument : arguments) {
      ids_[argument.abi()] = next_argument_;
      block["args"].push_back({{"#", next_argument_--}, {"TT", encode_type(argument.type())}});
    }
    Tree* outer = std::exchange(ops_, &block["ops"]);
    fill();
    ops_ = outer;
    return {{"#", cat("region_", index)}, {"blocks", Tree::array({std::move(block)})}};
  }

  // Gives the first result's id; the others follow it.
  Id emit(std::string_view name, const Ids& operands, const Attrs& attrs, std::vector<Tree> types) {
    Tree op = {{"#", kind_for(name)},
               {"A", encode_attributes(context_, name, attrs)},
               {"I", Tree::array()},
               {"O", Tree::array()},
               {"OA", Tree::array({encode_flags("stop_gradient", true, types.size())})}};
    if (name == "fetch") op["OA"].push_back(encode_flags("persistable", true, 1));
    const Id first = next_result_;
    for (const Id id : operands) op["I"].push_back({{"%", id}});
    for (Tree& type : types) op["O"].push_back({{"%", next_result_++}, {"TT", std::move(type)}});
    ops_->push_back(std::move(op));
    return first;
  }

  void define(ValueList values, Id first) {
    for (const Value value : values) ids_[value.abi()] = first++;
  }

  void write_parameter(std::string_view name) {
    parameters_[name] = next_result_;
    const Tree result = {{"%", next_result_++}, {"TT", encode_type(program_.parameter(name).type)}};
    ops_->push_back({{"#", "p"},
                     {"A", {0, 1, 1, name}},
                     {"O", result},
                     {"OA", {1, 1, 1}},
                     {"DA", Tree::array()},
                     {"QA", Tree::array()}});
  }

  void write_op(Op op) {
    try {
      if (op.is("builtin.get_parameter"))
        return define(op.results(), parameters_.at(op.string_attr("name")));
      if (op.is("builtin.input")) return write_input(op);
      if (op.is("builtin.output")) return write_output(op);
      if (op.is("paddle.undefined")) return define(op.results(), emit_empty(op.result().type()));
      if (op.is("paddle.if")) return write_if(op);
      if (op.is("paddle.while")) return write_while(op);
      if (op.is("paddle.select_input")) return write_select(op);
      if (op.is("paddle.dequantize_linear")) return write_dequantize(op);
      write_plain(op);
    } catch (Error& error) {
      error.add_context(op.name());
      throw;
    }
  }

  void write_input(Op op) {
    const Type type = op.result().type();
    const Attrs attrs = {{"name", op.attr("name")},
                         {"shape", type.dims()},
                         {"dtype", paddle::names_of(type.dtype()).name}};
    define(op.results(), emit("data", {}, attrs, types_of(op.results())));
  }

  void write_output(Op op) {
    Id id = id_of(op.operand(0));
    // Paddle names a variable after the output that it is, and a variable has one name.
    const Op producer = op.operand(0).producer();
    if (!fetched_.insert(id).second || producer.name().starts_with("builtin.")) {
      id = emit("assign", {id}, {}, types_of(op.operands()));
    }
    emit("fetch", {id}, {{"name", op.attr("name")}, {"col", next_column_++}},
         types_of(op.operands()));
  }

  void write_plain(Op op) {
    const std::string_view name = op.name().substr(op.name().find('.') + 1);
    Attrs attrs = attrs_of(op);
    for (const std::string_view quirk : {"ties_away", "legacy_scale"}) {
      std::erase_if(attrs, [&](const NamedAttr& attr) { return attr.name == quirk; });
      if (!op.attr(quirk) || !op.bool_attr(quirk)) continue;
      log(OAR_LOG_WARNING, op.name(), " loses ", quirk,
          ": PIR computes it as Paddle 3 does in either format");
    }
    if (op.location().starts_with('/')) attrs.push_back({"struct_name", op.location()});
    Ids operands = ids_of(op.operands());
    std::vector<Tree> types = types_of(op.results());
    if (paddle::must_copy_array(op))
      operands[0] = emit("assign_array", {operands[0]}, {}, {types[0]});
    // Paddle would copy these from state that the operation does not have.
    if (name == "quantize_linear") std::fill(types.begin() + 1, types.end(), Tree{{"#", "NULL"}});
    if (name == "einsum" && types.size() == 3)
      types[1] = types[2] = encode_type(op.operand(0).type());
    if (name == "rnn" && !op.operand(4)) {
      operands.resize(5);
      operands[4] = emit_empty(context_.tensor_type(DType::kU8, {0}));
    }
    define(op.results(), emit(name, operands, attrs, std::move(types)));
  }

  // In PIR, Paddle 3.3.1 runs dequantize_linear with the kernel of quantize_linear.
  void write_dequantize(Op op) {
    const Value scale = op.operand(1);
    const std::vector<Tree> type = {encode_type(op.result().type())};
    const NamedAttr dtype = {"dtype", paddle::names_of(op.result().dtype()).name};
    Id y = emit("cast", {id_of(op.operand(0))}, {dtype}, type);
    if (!op.bool_attr("only_observer")) {
      const int64_t axis = op.int_attr("quant_axis"), rank = std::ssize(op.result().dims());
      Dims dims = Dims::filled(rank, 1);
      if (axis >= 0 && axis < rank) dims[axis] = kUnknownDim;
      const Id highest = emit("full", {}, {{"shape", Dims()}, {"value", op.attr("qmax")}, dtype},
                              {encode_tensor_type(op.result().dtype(), {})});
      y = emit("divide", {emit("multiply", {y, emit_reshape(scale, dims)}, {}, type), highest}, {},
               type);
    }
    define({op.result()}, y);
  }

  Id emit_empty(Type type) {
    const Type tensor = type.is_list() ? type.element() : type;
    const std::string_view dtype = paddle::names_of(tensor.dtype()).name;
    if (type.is_list()) return emit("create_array", {}, {{"dtype", dtype}}, {encode_type(type)});
    const Attrs attrs = {{"shape", paddle::smallest_dims(type)}, {"value", 0}, {"dtype", dtype}};
    return emit("full", {}, attrs, {encode_type(type)});
  }

  // Paddle does not take [] for [1] where control flow joins.
  Id with_rank_of(Value value, Type wanted) {
    if (!wanted.is_tensor() || value.rank() == wanted.rank()) return id_of(value);
    return emit_reshape(value, Dims::filled(wanted.rank(), 1));
  }

  Id emit_reshape(Value value, const Dims& dims) {
    const Id shape = emit("full_int_array", {}, {{"value", dims}, {"dtype", "int64"}},
                          {encode_tensor_type(DType::kI64, Dims{std::ssize(dims)})});
    return emit("reshape", {id_of(value), shape}, {}, {encode_tensor_type(value.dtype(), dims)});
  }

  Ids with_ranks_of(ValueList values, ValueList models) {
    require(values.size() == models.size(), "a region yields the wrong number of values");
    Ids ids;
    for (size_t i = 0; i < values.size(); ++i)
      ids.push_back(with_rank_of(values[i], models[i].type()));
    return ids;
  }

  // The yielded values take the ranks of `models`.
  Tree write_region(Block block, ValueList models) {
    const auto fill = [&] {
      for (Op op = block.first(); op != block.last(); op = op.next()) write_op(op);
      emit("yield", with_ranks_of(block.last().operands(), models), {}, {});
    };
    return region(fill, block.arguments());
  }

  void write_if(Op op) {
    Tree regions = Tree::array(
        {write_region(op.region(0), op.results()), write_region(op.region(1), op.results())});
    define(op.results(), emit("if", ids_of(op.operands()), {}, types_of(op.results())));
    ops_->back()["regions"] = std::move(regions);
  }

  void write_while(Op op) {
    const Block body = op.region(0);
    Values models = {op.operand(0)};
    models.insert(models.end(), body.arguments().begin(), body.arguments().end());
    const Ids operands = with_ranks_of(op.operands(), models);
    Tree regions = Tree::array({write_region(body, models)});
    define(op.results(), emit("while", operands, {}, types_of(body.arguments())));
    ops_->back()["regions"] = std::move(regions);
  }

  void write_select(Op op) {
    Ids operands = {id_of(op.operand(0))};
    for (const Value choice : op.operands().subspan(1))
      operands.push_back(with_rank_of(choice, op.result().type()));
    define(op.results(), emit("select_input", operands, {}, types_of(op.results())));
  }

  Program program_;
  Context context_;
  Tree* ops_ = nullptr;
  std::unordered_map<oar_value*, Id> ids_;
  std::map<std::string_view, Id> parameters_;
  std::set<Id> fetched_;
  Id next_result_ = 1;
  Id next_argument_ = -1;
  int64_t next_region_ = 0;
  int64_t next_column_ = 0;
};

}  // namespace

void write(Program program, Sink& sink) {
  paddle::require_counterparts(program, "PIR", has_counterpart);
  std::string text;
  Writer(program).write().append_to(text);
  paddle::write_weights(program, sink);
  sink.append(sink.path(), text);
}

}  // namespace oarlock::pir_json
