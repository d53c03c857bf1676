#include "constant_folding.hpp"

#include <numeric>

namespace oarlock::passes {
namespace {

// How many elements a result may have beyond those of its operands. Repeating elements is as fast
// in a run as reading them from a constant, and arithmetic is not.
constexpr int64_t kRepeatedElements = 1 << 12;
constexpr int64_t kComputedElements = 1 << 18;
// Past this, no result outgrows its largest operand. A few `concat`s could double one to any size.
constexpr int64_t kMostGrownBytes = 256 << 20;
// Longer sums are left to the run, which has tuned kernels and a timeout.
constexpr double kMostTerms = 1 << 28;

bool only_repeats(Op op) {
  return op.is("tensor.broadcast") || op.is("tensor.tile") || op.is("tensor.pad") ||
         op.is("tensor.range");
}

bool keeps_element_order(Op op) {
  if (op.is("tensor.transpose")) return !moves_data(op.operand(0).dims(), op.ints_attr("perm"));
  return op.is("tensor.reshape") || op.is("tensor.squeeze") || op.is("tensor.unsqueeze");
}

// A matmul's flag takes such a transpose without copying the weight.
bool is_matmul_flag(Op op) {
  return op.is("tensor.transpose") && swaps_last_two(op.ints_attr("perm")) &&
         op.result().use_count() == 1 && op.result().only_user().is("tensor.matmul");
}

// The terms in the sum behind one element of the result. Other operators' work is bounded by their
// memory, or nearly.
double terms_for_each(Op op) {
  const auto product = [](Ints sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
  };
  if (op.is("tensor.matmul"))
    return product(op.operand(0).dims().last(2).subspan(op.bool_attr("transpose_a") ? 0 : 1, 1));
  if (op.is("tensor.conv") || op.is("tensor.conv_transpose"))
    return product(op.operand(1).dims().subspan(1));
  return op.is("tensor.pool") ? product(op.ints_attr("kernel")) : 1;
}

bool is_worth_folding(Op op) {
  int64_t allowed = only_repeats(op) ? kRepeatedElements : kComputedElements;
  int64_t largest = 0;
  for (const Value operand : op.operands()) {
    const int64_t count = operand ? element_count(operand.dims()) : 0;
    allowed += count;
    largest = std::max(largest, count);
  }
  return std::ranges::all_of(op.results(), [&](Value result) {
    if (!result.type().is_tensor() || contains(result.dims(), kUnknownDim)) return false;
    const int64_t count = element_count(result.dims());
    const double terms = terms_for_each(op);
    if (terms > 1 && terms * static_cast<double>(count) > kMostTerms) return false;
    const auto bytes = count * static_cast<int64_t>(size_of(result.dtype()));
    return count <= largest || (count <= allowed && bytes <= kMostGrownBytes);
  });
}

// The result of shape arithmetic of which shape rules know every element.
Variable known_contents(Value value) {
  const Ints known = value.known();
  if (known.empty() || contains(known, kUnknownElement)) return {};
  if (element_count(value.dims()) != static_cast<int64_t>(known.size())) return {};
  if (value.dtype() == DType::kI64)
    return Variable::copy_of(DType::kI64, value.dims(), known.data());
  if (value.dtype() != DType::kI32) return {};
  const std::vector<int32_t> narrow(known.begin(), known.end());
  return Variable::copy_of(DType::kI32, value.dims(), narrow.data());
}

// A filter's channels move last within each output's row. Doing that in place, where nothing else
// holds the filter, saves faulting in a model's worth of new pages.
Variable transposed_in_place(Builder& b, Op op) {
  const Value filter = op.operand(0);
  if (!op.is("tensor.transpose") || filter.rank() < 3 || filter.dtype() != DType::kF32) return {};
  Dims channels_last = axis_range(0, filter.rank());
  std::rotate(channels_last.begin() + 1, channels_last.begin() + 2, channels_last.end());
  if (!equal(op.ints_attr("perm"), channels_last)) return {};
  const Tensor tensor = b.writable(filter);
  if (!tensor) return {};
  const int64_t channels = filter.dim(1);
  const int64_t taps = element_count(filter.dims().subspan(2));
  std::vector<float> old_row;
  for (float *row = tensor.data<float>(), *end = row + tensor.count(); row != end;) {
    old_row.assign(row, row + channels * taps);
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t channel = 0; channel < channels; ++channel)
        *row++ = old_row[channel * taps + tap];
    }
  }
  return filter.constant().view(DType::kF32, op.result().dims());
}

std::vector<Variable> compute(Builder& b, Op op) {
  if (op.operands().empty() || op.region_count() > 0 || !op.has_trait(OAR_TRAIT_PURE)) return {};
  if (op.name().starts_with("quant.") && b.target_has(OAR_TARGET_KEEPS_QUANTISATION)) return {};
  if (op.results().size() == 1) {
    if (Variable known = known_contents(op.result())) return {std::move(known)};
  }
  for (const Value operand : op.operands()) {
    if (operand && !(operand.is_constant() && operand.type().is_tensor())) return {};
  }
  if (!is_worth_folding(op)) return {};
  if (keeps_element_order(op)) {
    return {op.operand(0).constant().view(op.result().dtype(), op.result().dims())};
  }
  if (is_matmul_flag(op)) return {};
  if (Variable filter = transposed_in_place(b, op)) return {std::move(filter)};
  try {
    return b.evaluate(op);
  } catch (const Error& error) {
    if (error.code() == OAR_ERROR_MEMORY || error.code() == OAR_ERROR_CANCELLED) throw;
    return {};  // The operation may be in a branch that no run takes. If one does, it reports this.
  }
}

// Gives the constants that took the place of the results.
Values replace_by_constants(Builder& b, Op op) {
  Values constants;
  for (const Variable& result : compute(b, op)) constants.push_back(b.constant(result));
  for (size_t i = 0; i < constants.size(); ++i) b.replace_uses(op.result(i), constants[i]);
  if (!constants.empty()) erase_if_unused(b, op);
  return constants;
}

}  // namespace

bool fold_constant(Builder& b, Op op) { return !replace_by_constants(b, op).empty(); }

Value folded(Builder& b, Value value) {
  const Values constants = replace_by_constants(b, value.producer());
  return constants.empty() ? value : constants[0];
}

Value reshaped_constant(Builder& b, Value constant, const Dims& dims) {
  if (equal(constant.dims(), dims)) return constant;
  return b.constant(constant.constant().view(constant.dtype(), dims));
}

}  // namespace oarlock::passes
