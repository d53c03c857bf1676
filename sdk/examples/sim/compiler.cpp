#include "compiler.hpp"

#include <algorithm>
#include <unordered_map>

#include "assembler.hpp"
#include "oarlock/sdk/slice.hpp"

namespace sim {
namespace {

using namespace oarlock;
using namespace oarlock::sdk;

class Compiler {
 public:
  using Rule = Array (Compiler::*)(Op);

  explicit Compiler(int precision_bits) : precision_bits_(precision_bits) {}

  static Rule rule_for(std::string_view name) {
    static constexpr std::pair<std::string_view, Rule> kRules[] = {
        {"tensor.add", &Compiler::elementwise<Opcode::kAdd>},
        {"tensor.sub", &Compiler::elementwise<Opcode::kSubtract>},
        {"tensor.mul", &Compiler::elementwise<Opcode::kMultiply>},
        {"tensor.div", &Compiler::elementwise<Opcode::kDivide>},
        {"tensor.min", &Compiler::elementwise<Opcode::kMinimum>},
        {"tensor.max", &Compiler::elementwise<Opcode::kMaximum>},
        {"tensor.sqrt", &Compiler::elementwise<Opcode::kSquareRoot>},
        {"tensor.sigmoid", &Compiler::elementwise<Opcode::kSigmoid>},
        {"tensor.reshape", &Compiler::reshape},
        {"tensor.squeeze", &Compiler::reshape},
        {"tensor.unsqueeze", &Compiler::reshape},
        {"tensor.transpose", &Compiler::transpose},
        {"tensor.slice", &Compiler::slice},
        {"tensor.concat", &Compiler::concat},
        {"tensor.reduce", &Compiler::reduce},
        {"tensor.matmul", &Compiler::matmul},
        {"tensor.conv", &Compiler::conv},
        {"tensor.pool", &Compiler::pool},
        {"quant.quantize", &Compiler::quantize},
        {"quant.dequantize", &Compiler::dequantize},
    };
    const auto* found = std::ranges::find(kRules, name, &std::pair<std::string_view, Rule>::first);
    return found == std::end(kRules) ? nullptr : found->second;
  }

  std::string compile(Block body) {
    int64_t bank = kFirstInput;
    for (const Value input : body.arguments()) define(input, Array::dense(bank++, input.dims()));
    for (Op op = body.first(); op != body.last(); op = op.next()) {
      if (op.is("builtin.constant")) continue;
      const Rule rule = is_supported(op) ? rule_for(op.name()) : nullptr;
      if (!rule) unsupported("the chip cannot run ", op.name());
      define(op.result(), (this->*rule)(op));
      for (const Value operand : op.operands()) {
        const auto found = live_.find(operand.abi());
        if (found != live_.end() && --found->second.uses_left == 0) live_.erase(found);
      }
    }
    for (const Value output : body.last().operands()) {
      require(output.dtype() == DType::kF32, "the chip cannot give ", output.type());
      out_.copy(Array::dense(bank++, output.dims()), array_of(output));
    }
    return out_.blob();
  }

 private:
  struct Live {
    Array array;
    size_t uses_left;
  };

  void define(Value value, const Array& array) {
    live_.emplace(value.abi(), Live{array, value.use_count()});
  }

  Array array_of(Value value) {
    if (!live_.contains(value.abi())) define(value, out_.weights(value.constant().tensor()));
    return live_.at(value.abi()).array;
  }
  Array operand(Op op, size_t index = 0) { return array_of(op.operand(index)); }

  Array computed(Opcode opcode, Ints dims, const Array& a, const Array& b) {
    const Array y = out_.scratch(dims);
    out_.emit(opcode, y, a, b);
    return y;
  }
  Array filled(Ints dims, const Array& x) { return computed(Opcode::kCopy, dims, x, x); }
  Array zeros(Ints dims) { return filled(dims, out_.number(0)); }
  Array narrowed(const Array& x) {
    return computed(Opcode::kNarrow, x.dims, x, out_.number(static_cast<float>(precision_bits_)));
  }
  void update(Opcode opcode, const Array& y, const Array& by) { out_.emit(opcode, y, y, by); }

  template <Opcode kOpcode>
  Array elementwise(Op op) {
    return computed(kOpcode, op.result().dims(), operand(op), array_of(op.operands().back()));
  }

  Array reshape(Op op) {
    Array x = operand(op);
    if (x.strides != dense_strides(x.dims)) x = filled(x.dims, x);
    return x.walked(op.result().dims(), dense_strides(op.result().dims()));
  }

  Array transpose(Op op) {
    const Array x = operand(op);
    Dims strides;
    for (const int64_t axis : op.ints_attr("perm")) strides.push_back(x.strides[axis]);
    return x.walked(op.result().dims(), strides);
  }

  Array slice(Op op) {
    Array x = operand(op);
    const auto bound = [&](size_t index, size_t i) {
      return op.operand(index).constant().tensor().ints()[i];
    };
    const Ints axes = op.ints_attr("axes");
    for (size_t i = 0; i < axes.size(); ++i) {
      const Slice cells = resolve_slice(x.dims[axes[i]], bound(1, i), bound(2, i), bound(3, i));
      x.offset += cells.start * x.strides[axes[i]];
      x.strides[axes[i]] *= cells.step;
    }
    return x.walked(op.result().dims(), x.strides);
  }

  Array concat(Op op) {
    const Array y = out_.scratch(op.result().dims());
    const int64_t axis = op.int_attr("axis");
    Array place = y;
    for (const Value part : op.operands()) {
      out_.copy(place.walked(part.dims(), y.strides), array_of(part));
      place.offset += part.dim(axis) * y.strides[axis];
    }
    return y;
  }

  Array reduce(Op op) {
    const Array x = operand(op);
    Dims kept = x.dims;
    int64_t terms = 1;
    for (const int64_t axis : op.ints_attr("axes")) terms *= std::exchange(kept[axis], 1);
    const Array y = zeros(kept);
    out_.emit(Opcode::kMultiplyAdd, y.broadcast(x.dims), x, out_.number(1));
    if (op.string_attr("kind") == "mean") {
      update(Opcode::kDivide, y, out_.number(static_cast<float>(terms)));
    }
    return y.walked(op.result().dims(), dense_strides(op.result().dims()));
  }

  // The loops are the batch, then rows, columns and depth.
  Array matmul(Op op) {
    const auto with_unit_axis = [](Array x, size_t from_end, bool swap_last_two) {
      const size_t rank = x.dims.size();
      for (Dims* list : {&x.dims, &x.strides}) {
        if (swap_last_two) std::swap((*list)[rank - 2], (*list)[rank - 1]);
        list->insert(rank - from_end, 1);
      }
      return x;
    };
    const Array a = narrowed(with_unit_axis(operand(op, 0), 1, op.bool_attr("transpose_a")));
    const Array b = narrowed(with_unit_axis(operand(op, 1), 2, !op.bool_attr("transpose_b")));
    const Array y = zeros(op.result().dims());
    Dims loops = y.dims;
    loops.push_back(a.dims.back());
    out_.emit(Opcode::kMultiplyAdd, with_unit_axis(y, 0, false).broadcast(loops), a, b);
    return y;
  }

  Array padded(const Array& x, Ints pads) {
    const Array whole = zeros(
        Dims{x.dims[0], pads[0] + x.dims[1] + pads[2], pads[1] + x.dims[2] + pads[3], x.dims[3]});
    Array inside = whole.walked(x.dims, whole.strides);
    inside.offset += pads[0] * whole.strides[1] + pads[1] * whole.strides[2];
    out_.copy(inside, x);
    return whole;
  }

  // Adds to `y`. The loops are the batch, rows, columns, groups and outputs of a group, and then
  // the filter's rows, columns and inputs.
  void convolve(Op op, const Array& y, const Array& image, const Array& filter, int64_t groups) {
    const Ints step = op.ints_attr("strides"), gap = op.ints_attr("dilations");
    const Array x = padded(image, op.ints_attr("pads"));
    const int64_t outputs = y.dims[3] / groups, inputs = filter.dims[3];
    const Dims loops{y.dims[0], y.dims[1],      y.dims[2],      groups,
                     outputs,   filter.dims[1], filter.dims[2], inputs};
    const Dims &ys = y.strides, &xs = x.strides, &fs = filter.strides;
    out_.emit(Opcode::kMultiplyAdd, y.walked(loops, {ys[0], ys[1], ys[2], outputs, 1, 0, 0, 0}),
              x.walked(loops, {xs[0], xs[1] * step[0], xs[2] * step[1], inputs, 0, xs[1] * gap[0],
                               xs[2] * gap[1], 1}),
              filter.walked(loops, {0, 0, 0, fs[0] * outputs, fs[0], fs[1], fs[2], fs[3]}));
  }

  Array conv(Op op) {
    const Array y = filled(op.result().dims(), op.operand(2) ? operand(op, 2) : out_.number(0));
    convolve(op, y, narrowed(operand(op, 0)), narrowed(operand(op, 1)), op.int_attr("groups"));
    return y;
  }

  // A mean pool is a depthwise convolution with one weight.
  Array pool(Op op) {
    const Ints kernel = op.ints_attr("kernel");
    const Array y = zeros(op.result().dims());
    const Array weight = out_.number(1.0F / static_cast<float>(kernel[0] * kernel[1]));
    const Dims filter{y.dims[3], kernel[0], kernel[1], 1};
    convolve(op, y, operand(op), weight.broadcast(filter), y.dims[3]);
    return y;
  }

  Array quantize(Op op) {
    const Array y = computed(Opcode::kDivide, op.result().dims(), operand(op, 0), operand(op, 1));
    update(op.string_attr("ties") == "even" ? Opcode::kRoundTiesEven : Opcode::kRoundTiesAway, y,
           y);
    if (op.operand(2)) update(Opcode::kAdd, y, operand(op, 2));
    update(Opcode::kMaximum, y, out_.number(static_cast<float>(op.int_attr("min"))));
    update(Opcode::kMinimum, y, out_.number(static_cast<float>(op.int_attr("max"))));
    return y;
  }

  Array dequantize(Op op) {
    const Array zero = op.operand(2) ? operand(op, 2) : out_.number(0);
    const Array y = computed(Opcode::kSubtract, op.result().dims(), operand(op, 0), zero);
    update(Opcode::kMultiply, y, operand(op, 1));
    return y;
  }

  int precision_bits_;
  Assembler out_;
  std::unordered_map<oar_value*, Live> live_;
};

// Each window lies inside the image.
bool is_plain_mean_pool(Op op) {
  for (const int64_t axis : {0, 1}) {
    const int64_t span = (op.ints_attr("kernel")[axis] - 1) * op.ints_attr("dilations")[axis] + 1;
    if (span > op.operand(0).dim(axis + 1)) return false;
  }
  return op.string_attr("kind") == "mean" && !op.bool_attr("ceil") &&
         std::ranges::count(op.ints_attr("pads"), 0) == 4;
}

}  // namespace

bool is_supported(Op op) {
  // Constants of other dtypes are bounds, or quantised weights, and become floats in the blob.
  const auto fits = [](Value value) {
    return !value || value.dtype() == DType::kF32 ||
           (value.is_constant() && is_integer(value.dtype()));
  };
  if (!Compiler::rule_for(op.name()) || !fits(op.result())) return false;
  if (!std::ranges::all_of(op.operands(), fits) || op.result().rank() >= kMaxLoops) return false;
  if (op.is("tensor.reduce")) {
    return op.string_attr("kind") == "sum" || op.string_attr("kind") == "mean";
  }
  if (op.is("tensor.conv") || op.is("tensor.pool")) {
    return op.result().rank() == 4 && !op.bool_attr("same") &&
           (op.is("tensor.conv") || is_plain_mean_pool(op));
  }
  return true;
}

std::string compile(Block body, int precision_bits) {
  return Compiler(precision_bits).compile(body);
}

}  // namespace sim
