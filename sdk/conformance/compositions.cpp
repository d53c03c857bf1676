// Short programs of the kinds that backends fuse, write in place or read through views.

#include "oarlock/sdk/text.hpp"
#include "trial.hpp"

namespace oarlock::conformance {
namespace {

struct Composition {
  std::string name;
  std::string operands;  // As in a sample.
  std::string body;
  size_t result_count = 1;
};

// Weights of this size keep sums near 1.
const std::string kSmall = " in (-0.3, 0.3)";

std::string window(int pad, int stride = 1, std::string_view more = "") {
  return cat(" {strides = [", stride, ", ", stride, "], dilations = [1, 1], pads = [", pad, ", ",
             pad, ", ", pad, ", ", pad, "]", more, "}\n");
}

std::string ints(std::string_view name, std::string_view elements, int count) {
  return cat(name, " = builtin.constant [", elements, "] : i64[", count, "]\n");
}

// Each gives %a, of the shape of operand 3, for an epilogue to go on from.
std::vector<Composition> producers() {
  const std::string residual = ", f32[24], f32[2,9,11,24]";
  return {
      {"a 1x1 convolution", "f32[2,9,11,19], f32[24,1,1,19]" + kSmall + residual,
       "%a = tensor.conv(%0, %1, %2)" + window(0)},
      {"a 3x3 convolution", "f32[2,9,11,16], f32[24,3,3,16]" + kSmall + residual,
       "%a = tensor.conv(%0, %1, %2)" + window(1)},
      {"a strided stem", "f32[2,18,21,3], f32[24,3,3,3]" + kSmall + residual,
       "%a = tensor.conv(%0, %1, %2)" + window(1, 2)},
      {"a depthwise convolution", "f32[2,9,11,24], f32[24,5,5,1]" + kSmall + residual,
       "%a = tensor.conv(%0, %1, %2)" + window(2, 1, ", groups = 24")},
      {"a transposed convolution",
       "f32[2,5,6,8], f32[24,2,2,8]" + kSmall + ", f32[24], f32[2,10,12,24]",
       "%a = tensor.conv_transpose(%0, %1, %2)" + window(0, 2, ", output_padding = [0, 0]")},
      {"a linear layer", "f32[2,13,37], f32[37,24]" + kSmall + ", f32[24], f32[2,13,24]",
       "%p = tensor.matmul(%0, %1)\n%a = tensor.add(%p, %2)\n"},
      {"a pool", "f32[2,9,11,24], f32[24], f32[24], f32[2,9,11,24]",
       "%a = tensor.pool(%0)" + window(1, 1, ", kind = \"max\", kernel = [3, 3]")},
      {"a layer norm", "f32[2,13,24], f32[24], f32[24], f32[2,13,24]",
       "%a = tensor.layer_norm(%0, %1, %2) {axis = 2, epsilon = 1e-5}\n"},
      {"an affine map", "f32[2,13,24], f32[24], f32[24], f32[2,13,24]",
       "%p = tensor.mul(%0, %1)\n%a = tensor.add(%p, %2)\n"},
  };
}

std::vector<Composition> epilogues() {
  return {
      {"relu", "", "%y0 = tensor.relu(%a)"},
      {"relu6", "", "%y0 = tensor.clamp(%a) {min = 0.0, max = 6.0}"},
      {"gelu", "", "%y0 = tensor.gelu(%a)"},
      {"silu", "", "%y0 = tensor.silu(%a)"},
      {"hard_sigmoid", "", "%y0 = tensor.hard_sigmoid(%a) {slope = 0.2, offset = 0.5}"},
      {"prelu", "", "%y0 = tensor.prelu(%a, %2)"},
      {"hard_swish and an affine map", "",
       "%b = tensor.hard_swish(%a)\n%c = tensor.mul(%b, %2)\n%y0 = tensor.sub(%2, %c)"},
      {"a residual and relu", "", "%b = tensor.add(%3, %a)\n%y0 = tensor.relu(%b)"},
      {"sigmoid, with both as outputs", "", "%y0 = tensor.sigmoid(%a)\n%y1 = tensor.add(%a, %y0)",
       2},
  };
}

std::vector<Composition> networks() {
  const std::string depthwise = window(1, 1, ", groups = 40");
  return {
      {"an inverted residual block",
       "f32[1,14,17,12], f32[40,1,1,12]" + kSmall + ", f32[40], f32[40,3,3,1]" + kSmall +
           ", f32[12,1,1,40]" + kSmall,
       "%a = tensor.conv(%0, %1, %2)" + window(0) + "%b = tensor.hard_swish(%a)\n" +
           "%c = tensor.conv(%b, %3, %2)" + depthwise + "%d = tensor.relu(%c)\n" +
           "%e = tensor.conv(%d, %4)" + window(0) + "%y0 = tensor.add(%e, %0)"},
      {"squeeze and excitation",
       "f32[2,7,9,20], f32[5,1,1,20], f32[20,1,1,5], f32[8,1,1,20]" + kSmall,
       "%a = tensor.reduce(%0) {kind = \"mean\", axes = [1, 2], keep_dims = true}\n"
       "%b = tensor.conv(%a, %1)" +
           window(0) + "%c = tensor.relu(%b)\n%d = tensor.conv(%c, %2)" + window(0) +
           "%e = tensor.hard_sigmoid(%d) {slope = 0.2, offset = 0.5}\n"
           "%f = tensor.mul(%0, %e)\n%y0 = tensor.conv(%f, %3)" +
           window(0)},
      {"a feature pyramid",
       "f32[1,8,10,6], f32[9,3,3,6]" + kSmall + ", f32[9,1,1,6], f32[4,3,3,24]" + kSmall,
       "%a = tensor.conv(%0, %1)" + window(1, 2) + "%b = tensor.conv(%0, %2)" + window(0) +
           "%c = tensor.resize(%a) {kind = \"nearest\", coordinates = \"asymmetric\", "
           "scales = [2.0, 2.0]}\n"
           "%d = tensor.add(%b, %c)\n%e = tensor.concat(%c, %d, %0) {axis = 3}\n"
           "%y0 = tensor.conv(%e, %3)" +
           window(1)},
      {"channels-first images", "f32[2,5,9,11], f32[7,3,3,5]" + kSmall,
       "%a = tensor.transpose(%0) {perm = [0, 2, 3, 1]}\n%b = tensor.conv(%a, %1)" + window(1) +
           "%c = tensor.relu(%b)\n%y0 = tensor.transpose(%c) {perm = [0, 3, 1, 2]}"},
      {"a residual before a layer norm", "f32[2,7,37], f32[2,7,37], f32[37], f32[37]",
       "%y1 = tensor.add(%0, %1)\n%y0 = tensor.layer_norm(%y1, %2, %3) {axis = 2, epsilon = 1e-5}",
       2},
      {"attention that is spelled out", "f32[2,11,24], f32[24,24]" + kSmall + ", f32[2,1,1,11]",
       ints("%heads", "2, 11, 3, 8", 4) + ints("%merged", "2, 11, 24", 3) +
           "%p = tensor.matmul(%0, %1)\n%r = tensor.reshape(%p, %heads)\n"
           "%q = tensor.transpose(%r) {perm = [0, 2, 1, 3]}\n%s = tensor.reshape(%0, %heads)\n"
           "%k = tensor.transpose(%s) {perm = [0, 2, 1, 3]}\n"
           "%a = tensor.matmul(%q, %k) {transpose_b = true}\n"
           "%scale = builtin.constant [0.25] : f32[]\n%b = tensor.mul(%a, %scale)\n"
           "%c = tensor.add(%b, %2)\n%d = tensor.softmax(%c) {axis = 3}\n"
           "%e = tensor.matmul(%d, %k)\n%f = tensor.transpose(%e) {perm = [0, 2, 1, 3]}\n"
           "%y0 = tensor.reshape(%f, %merged)"},
      {"slices of one tensor", "f32[3,7,20], f32[10,6]",
       ints("%zero", "0", 1) + ints("%one", "1", 1) + ints("%half", "10", 1) +
           ints("%last", "19", 1) + ints("%back", "-2", 1) +
           "%a = tensor.abs(%0)\n%b = tensor.slice(%a, %zero, %half, %one) {axes = [2]}\n"
           "%c = tensor.slice(%a, %last, %zero, %back) {axes = [2]}\n"
           "%d = tensor.mul(%b, %c)\n%y0 = tensor.matmul(%b, %1)\n"
           "%y1 = tensor.concat(%d, %c, %a) {axis = 2}",
       2},
      {"a loop with a branch and a list", "f32[3,19], f32[19,19]" + kSmall,
       R"(%go = builtin.constant [true] : bool[]
          %zero = builtin.constant [0] : i64[]
          %one = builtin.constant [1] : i64[]
          %three = builtin.constant [3] : i64[]
          %empty = tensor.list() {element = f32[3,19]}
          %count, %last, %all = tensor.while(%go, %zero, %0, %empty)
              region(%i: i64[], %x: f32[?,?], %list: list<f32[3,19]>) {
            %is_first = tensor.less(%i, %one)
            %next = tensor.if(%is_first) region {
              %sum = tensor.add(%x, %x)
              builtin.yield(%sum)
            } region {
              %product = tensor.matmul(%x, %1)
              builtin.yield(%product)
            } : f32[?,?]
            %longer = tensor.list_set(%list, %i, %next)
            %j = tensor.add(%i, %one)
            %more = tensor.less(%j, %three)
            builtin.yield(%more, %j, %next, %longer)
          } : i64[], f32[?,?], list<f32[3,19]>
          %y0 = tensor.list_concat(%all) {axis = 0}
          %y1 = tensor.list_get(%all, %one)
          %y2 = tensor.list_size(%all))",
       3},
  };
}

void try_composition(const Subject& subject, const Composition& composition) {
  static constexpr Form kForms[] = {
      {"with constant weights", Binding::kConstantWeights, Layout::kAsPlanned, true},
      {"as inputs", Binding::kInputs, Layout::kAsPlanned, true},
      {"of unknown sizes", Binding::kUnknownSizes, Layout::kAsPlanned, true},
      {"fenced", Binding::kConstantWeights, Layout::kPitched, true},
  };
  const std::vector<Operand> operands = parse_sample(composition.operands).operands;
  for (const Form& form : kForms) {
    run_trial(subject, {composition.name, operands, composition.body, composition.result_count,
                        form, std::vector<size_t>(operands.size(), 1), true});
  }
}

}  // namespace

void check_compositions(const Subject& subject) {
  for (const Composition& producer : producers()) {
    for (const Composition& epilogue : epilogues()) {
      try_composition(subject, {cat(producer.name, ", then ", epilogue.name), producer.operands,
                                producer.body + epilogue.body, epilogue.result_count});
    }
  }
  for (const Composition& network : networks()) try_composition(subject, network);
}

}  // namespace oarlock::conformance
