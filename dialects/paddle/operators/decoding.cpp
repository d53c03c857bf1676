// From scores to label sequences: Viterbi, CTC and beam back-tracing.

#include "lowering/lod.hpp"
#include "lowering/loop.hpp"
#include "operators.hpp"

namespace oarlock::paddle {
namespace {

Value reversed(Value x, int64_t axis) { return slice(x, axis, -1, kBeforeStart, -1); }

// The best score of each row of [batch, steps, tags], and its path, which is 0 past the length.
Values viterbi(Value emission, Value transition, Value start, Value stop, Value lengths) {
  require_rank(emission, 3, "the emission scores");
  lengths = unsqueeze(cast(flatten(lengths), DType::kI64), {1});
  const Size steps = dim(emission, 1);
  const Value stay = unsqueeze(iota(dim(emission, 2)), {0});
  const Value first = pick(emission, 1, 0) + start;
  const Values forward =
      repeat(steps - 1, {first, new_list(stay)}, [&](Value step, const Values& state) {
        const Value running = less(step + 1, lengths);
        const Value moves = unsqueeze(state[0], {2}) + transition;
        const Value best = reduce(moves, "max", {1}) + gather(emission, step + 1, 1);
        return Values{select(running, best, state[0]),
                      appended(state[1], select(running, arg_reduce(moves, "max", 1), stay))};
      });

  const Value total = forward[0] + stop;
  const Value last = arg_reduce(total, "max", 1, true);
  const Values backward = repeat(
      steps - 1, {last, appended(new_list(last), last)}, [&](Value step, const Values& state) {
        const Value tag = gather_elements(emit("list_get", {forward[1], -1 - step}), state[0], 1);
        return Values{tag, appended(state[1], tag)};
      });
  const Value path = reversed(emit("list_concat", {backward[1]}, {{"axis", 1}}), 1);
  return {reduce(total, "max", {1}), select(less(iota(steps), lengths), path, 0)};
}

Results viterbi_decode(Op op) {
  const Value transition = op.operand(1), lengths = op.operand(2);
  const Value emission = slice(op.operand(0), 1, 0, Size(reduce_all(lengths, "max")));
  if (op.bool_attr("include_bos_eos_tag")) {
    return viterbi(emission, transition, pick(transition, 0, -1), pick(transition, 0, -2), lengths);
  }
  const Value zero = Term(0).as(emission.dtype());
  return viterbi(emission, transition, zero, zero, lengths);
}

Value crf_decoding(Op op) {
  const Value x = op.operand(0), weights = op.operand(1), label = op.operand(2);
  const auto decode = [&](Value emission, Value lengths) {
    return viterbi(emission, slice(weights, 0, 2, kEnd), pick(weights, 0, 0), pick(weights, 0, 1),
                   lengths)[1];
  };
  if (const Value lengths = op.operand(3)) {
    const Value path = decode(x, lengths);
    if (!label) return path;
    const Value inside = less(positions(path, 1), along_axis(lengths, 0, 2));
    return cast(equals(path, reshape_like(label, path)) & inside, DType::kI64);
  }
  const Sequences rows(x);
  const Value padded = rows.pad(x, larger(rows.longest(), 1), Term(0).as(x.dtype()));
  const Value path = unsqueeze(rows.unpad(decode(padded, rows.lengths)), {1});
  return label ? cast(equals(path, label), DType::kI64) : path;
}

Results ctc_align(Op op) {
  const Value x = op.operand(0);
  if (!op.operand(1)) unsupported("only padded input, with input_length, is supported");
  require_rank(x, 2, "input");
  Value kept = less(positions(x, 1), along_axis(op.operand(1), 0, 2)) &
               logical_not(equals(x, op.int_attr("blank")));
  if (op.bool_attr("merge_repeated"))
    kept = kept & logical_not(equals(x, pad_axis(x, 1, 1, -1, -1)));
  const Value ones = cast(kept, DType::kI64);
  // What is dropped lands in a spare last column.
  const Value at = select(kept, running_sum(ones, 1, true), -1);
  const Value blank = filled(x.dtype(), {dim(x, 0), dim(x, 1) + 1}, op.int_attr("padding_value"));
  return {slice(emit("scatter_elements", {blank, at, x}, {{"axis", 1}}), 1, 0, -1),
          cast(reduce(ones, "sum", {1}, true), x.dtype())};
}

Value gather_tree(Op op) {
  const Value ids = op.operand(0), parents = op.operand(1);
  require_rank(ids, 3, "ids");
  const Value beams = broadcast(iota(dim(ids, 2), parents.dtype()), dims(ids, 1));
  const Values last =
      repeat(dim(ids, 0), {beams, new_list(pick(ids, 0, 0))}, [&](Value step, const Values& state) {
        const auto follow = [&](Value x) {
          return gather_elements(gather(x, -1 - step, 0), state[0], 1);
        };
        return Values{follow(parents), appended(state[1], follow(ids))};
      });
  return reversed(stack_list(last[1], 0), 0);
}

}  // namespace

void add_decoding(Operators& ops) {
  ops.add(
      "viterbi_decode",
      "potentials, transition_params, lengths; include_bos_eos_tag: bool = true -> scores, path",
      "The best path through a linear-chain CRF.", viterbi_decode);
  ops.add("crf_decoding", "emission, transition, label?, length?",
          "The best path, or with `label` where it agrees.", crf_decoding);
  ops.add("ctc_align",
          "input, input_length?; blank: int = 0, merge_repeated: bool = true, "
          "padding_value: int = 0 -> output, output_length",
          "Drops blanks and repeats. Padded input only.", ctc_align);
  ops.add("gather_tree", "ids, parents", "Traces beams back from the last step.", gather_tree);
}

}  // namespace oarlock::paddle
