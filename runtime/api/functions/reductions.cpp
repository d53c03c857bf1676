// Functions along axes: reductions, running sums and orderings.

#include "api/functions/support.hpp"

namespace oarlock {

using namespace api;

namespace {

// Paddle has the axes as an operand of some operators and as an attribute of others.
Tensor over_operand(const Operator& op, const Tensor& x, const IntList& axis, bool keepdim) {
  return call(op, {x, axes(axis.values())}, {{"keepdim", keepdim}});
}

Tensor over_attribute(const Operator& op, const Tensor& x, const IntList& axis, bool keepdim) {
  return call(op, {x}, {{"axis", axis.values()}, {"keepdim", keepdim}});
}

Tensor spread(std::string_view name, const Tensor& x, const IntList& axis, bool unbiased,
              bool keepdim) {
  return call({name}, {x},
              {{"axis", axis.values()},
               {"keepdim", keepdim},
               {"unbiased", unbiased},
               {"correction", unbiased ? 1.0 : 0.0}});
}

Tensor find_extreme(std::string_view name, const Tensor& x, std::optional<int64_t> axis,
                    bool keepdim, DType dtype) {
  return call({name, kNoGradient}, {x, integer(axis.value_or(0))},
              {{"keepdims", keepdim}, {"flatten", !axis}, {"dtype", dtype}});
}

Tensor order(const Operator& op, const Tensor& x, int64_t axis, bool descending, bool stable) {
  return call(op, {x}, {{"axis", axis}, {"descending", descending}, {"stable", stable}});
}

}  // namespace

Tensor sum(const Tensor& x, const IntList& axis, DType dtype, bool keepdim) {
  return call({"sum"}, {x, axes(axis.values())}, {{"keepdim", keepdim}, {"dtype", dtype}});
}

Tensor mean(const Tensor& x, const IntList& axis, bool keepdim) {
  return over_operand({"mean"}, x, axis, keepdim);
}

Tensor prod(const Tensor& x, const IntList& axis, bool keepdim, DType dtype) {
  return over_operand({"prod"}, cast_if(x, dtype), axis, keepdim);
}

Tensor max(const Tensor& x, const IntList& axis, bool keepdim) {
  return over_operand({"max"}, x, axis, keepdim);
}

Tensor min(const Tensor& x, const IntList& axis, bool keepdim) {
  return over_operand({"min"}, x, axis, keepdim);
}

Tensor amax(const Tensor& x, const IntList& axis, bool keepdim) {
  return over_attribute({"amax"}, x, axis, keepdim);
}

Tensor amin(const Tensor& x, const IntList& axis, bool keepdim) {
  return over_attribute({"amin"}, x, axis, keepdim);
}

Tensor all(const Tensor& x, const IntList& axis, bool keepdim) {
  return over_attribute({"all", kNoGradient}, x, axis, keepdim);
}

Tensor any(const Tensor& x, const IntList& axis, bool keepdim) {
  return over_attribute({"any", kNoGradient}, x, axis, keepdim);
}

Tensor logsumexp(const Tensor& x, const IntList& axis, bool keepdim) {
  return call({"logsumexp"}, {x},
              {{"axis", axis.values()}, {"keepdim", keepdim}, {"reduce_all", axis.empty()}});
}

Tensor var(const Tensor& x, const IntList& axis, std::optional<bool> unbiased, bool keepdim) {
  return spread("var", x, axis, unbiased.value_or(true), keepdim);
}

Tensor std(const Tensor& x, const IntList& axis, bool unbiased, bool keepdim) {
  return spread("std", x, axis, unbiased, keepdim);
}

Tensor argmax(const Tensor& x, std::optional<int64_t> axis, bool keepdim, DType dtype) {
  return find_extreme("argmax", x, axis, keepdim, dtype);
}

Tensor argmin(const Tensor& x, std::optional<int64_t> axis, bool keepdim, DType dtype) {
  return find_extreme("argmin", x, axis, keepdim, dtype);
}

Tensor cumsum(const Tensor& x, std::optional<int64_t> axis, DType dtype) {
  if (dtype == DType::kNone && !is_float(x.dtype())) dtype = DType::kI64;
  return call({"cumsum"}, {cast_if(x, dtype), integer(axis.value_or(-1))}, {{"flatten", !axis}});
}

Tensor cumprod(const Tensor& x, std::optional<int64_t> dim) {
  return call({"cumprod"}, {dim ? x : flatten(x)}, {{"dim", dim.value_or(0)}});
}

Tensor sort(const Tensor& x, int64_t axis, bool descending, bool stable) {
  return order({"argsort"}, x, axis, descending, stable);
}

Tensor argsort(const Tensor& x, int64_t axis, bool descending, bool stable) {
  return order({.name = "argsort", .first_result = 1}, x, axis, descending, stable);
}

std::pair<Tensor, Tensor> topk(const Tensor& x, int64_t k, std::optional<int64_t> axis,
                               bool largest, bool sorted) {
  const TensorList found =
      call_all({.name = "topk", .result_count = 2}, {x, integer(k)},
               {{"axis", axis.value_or(-1)}, {"largest", largest}, {"sorted", sorted}});
  return {found[0], found[1]};
}

Tensor softmax(const Tensor& x, int64_t axis, DType dtype) {
  return call({"softmax"}, {cast_if(x, dtype)}, {{"axis", axis}});
}

Tensor log_softmax(const Tensor& x, int64_t axis, DType dtype) {
  return call({"log_softmax"}, {cast_if(x, dtype)}, {{"axis", axis}});
}

}  // namespace oarlock
