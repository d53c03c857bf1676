#include "emit/emit.hpp"

#include "general/chain.hpp"

namespace oarlock::cpu {
namespace {

// A driver whose struct holds attributes of its operator, under their names and in this order.
// Arrays, unlike pointers, cost a process no relocation.
struct Driver {
  char op[24];
  char file[16];
  char type[16];
  char attributes[64];
};

constexpr Driver kDrivers[] = {
    {"cpu.add_layer_norm", "layer_norm", "AddLayerNorm", "epsilon"},
    {"cpu.factored_conv", "factored_conv", "FactoredConv", "kernel channels repeats min max"},
    {"tensor.adaptive_pool", "pools", "AdaptivePool", "kind"},
    {"tensor.arg_reduce", "reductions", "ArgReduce", "kind axis"},
    {"tensor.attention", "attention", "Attention", "scale"},
    {"tensor.broadcast", "views", "Broadcast", ""},
    {"tensor.concat", "assembly", "Concat", "axis"},
    {"tensor.gather", "gather", "Gather", "axis"},
    {"tensor.grid_sample", "grid_sample", "GridSample", "kind padding align_corners"},
    {"tensor.group_norm", "group_norm", "GroupNorm", "groups epsilon"},
    {"tensor.layer_norm", "layer_norm", "LayerNorm", "axis epsilon"},
    {"tensor.matmul", "matmul", "Matmul", "transpose_a transpose_b"},
    {"tensor.pad", "pad", "Pad", "mode"},
    {"tensor.pool", "pools", "Pool", "kind kernel strides dilations pads same count_padding"},
    {"tensor.reduce", "reductions", "Reduce", "kind axes"},
    {"tensor.reshape", "views", "Reshape", ""},
    {"tensor.resize", "resize", "Resize", "kind coordinates scales rounding"},
    {"tensor.slice", "views", "Slice", "axes"},
    {"tensor.softmax", "softmax", "Softmax", "axis log"},
    {"tensor.squeeze", "views", "Reshape", ""},
    {"tensor.tile", "assembly", "Tile", ""},
    {"tensor.transpose", "views", "Transpose", "perm"},
    {"tensor.unsqueeze", "views", "Reshape", ""},
    {"tensor.update_slice", "assembly", "UpdateSlice", "axes"},
};

std::string literal_of(sdk::Attr attr) {
  switch (attr.kind()) {
    case OAR_ATTR_BOOL:
      return sdk::cpp_literal(attr.as_bool());
    case OAR_ATTR_INT:
      return sdk::cpp_literal(attr.as_int());
    case OAR_ATTR_FLOAT:
      return sdk::cpp_literal(attr.as_float());
    case OAR_ATTR_INTS:
      return sdk::cpp_literal(attr.as_ints());
    case OAR_ATTR_FLOATS:
      return sdk::cpp_literal(attr.as_floats());
    default:
      return sdk::cpp_literal(attr.as_string());
  }
}

Fields attribute_fields(sdk::Op op, std::string_view names) {
  Fields fields;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(' '));
    fields.add(name, literal_of(op.attr(name)));
    names.remove_prefix(std::min(names.size(), name.size() + 1));
  }
  return fields;
}

void emit_elementwise(sdk::EmitQuery& query, const Elementwise& op) {
  call_driver(query, "elementwise",
              cat("Elementwise{", sdk::cpp_literal(std::span(op.inputs)), ", ",
                  sdk::cpp_literal(op.steps), "}"),
              op.inputs.size());
}

void emit_rnn(sdk::EmitQuery& query) {
  std::string weights;
  for (const size_t operand : {1, 2}) {
    const sdk::Tensor matrix = query.op().operand(operand).constant().tensor();
    weights += operand > 1 ? ", " : "";
    weights += matrix ? cat("{", query.constant(matrix.data(), matrix.bytes()), ", ", matrix.dim(0),
                            ", ", matrix.dim(1), "}")
                      : "{}";
  }
  Fields fields = attribute_fields(query.op(), "cell reverse");
  fields.add("weights", cat("{", weights, "}"));
  call_driver(query, "rnn", "Rnn" + fields.text(), query.operands().size(), true);
}

}  // namespace

bool emit_cpp(sdk::EmitQuery& query) {
  const sdk::Op op = query.op();
  if (query.step().backend != std::string_view("cpu")) return false;
  for (const Driver& driver : kDrivers) {
    if (!op.is(driver.op)) continue;
    call_driver(query, driver.file, driver.type + attribute_fields(op, driver.attributes).text(),
                query.operands().size());
    return true;
  }
  if (op.is("tensor.rnn")) {
    emit_rnn(query);
  } else if (const std::optional<Elementwise> elementwise = elementwise_of(op)) {
    emit_elementwise(query, *elementwise);
  } else {
    return emit_convolution(query);
  }
  return true;
}

}  // namespace oarlock::cpu
