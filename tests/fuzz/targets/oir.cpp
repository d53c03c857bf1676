// The text form, with mutations that keep a program's operands fitting one another.
#include <algorithm>
#include <charconv>
#include <vector>

#include "harness.hpp"
#include "models.hpp"
#include "mutators.hpp"
#include "oarlock/sdk/text.hpp"

namespace oarlock::fuzz {
namespace {

using Parts = std::vector<std::string_view>;
constexpr size_t kNowhere = std::string_view::npos;

// Views of each `open ... close`, both included.
Parts spans_of(std::string_view text, std::string_view open, char close) {
  Parts parts;
  for (size_t at = text.find(open); at != kNowhere; at = text.find(open, at + 1)) {
    const size_t end = text.find(close, at + open.size());
    if (end != kNowhere) parts.push_back(text.substr(at, end + 1 - at));
  }
  return parts;
}

// Views of the tensor types, such as `f32[2,?]`, that follow a colon.
Parts types_of(std::string_view text) {
  Parts types = spans_of(text, ": ", ']');
  std::erase_if(types, [](std::string_view type) { return type.find('[') > 6; });
  for (std::string_view& type : types) type.remove_prefix(2);
  return types;
}

Parts dims_of(std::string_view type) {
  Parts dims;
  for (size_t at = type.find('[') + 1; at + 1 < type.size(); at += dims.back().size() + 1)
    dims.push_back(type.substr(at, type.find_first_of(",]", at) - at));
  return dims;
}

Parts all_dims(std::string_view text) {
  Parts dims;
  for (const std::string_view type : types_of(text))
    std::ranges::copy(dims_of(type), std::back_inserter(dims));
  return dims;
}

int64_t number_in(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// `parts` are views of `text`, in order.
std::string replaced(std::string_view text, const Parts& parts, std::string_view with) {
  std::string result;
  const char* done = text.data();
  for (const std::string_view part : parts) {
    if (part.data() < done) continue;
    result.append(done, part.data()).append(with);
    done = part.data() + part.size();
  }
  return result.append(done, text.data() + text.size());
}

// Those that read as one of them does.
Parts pick_alike(Parts parts, Random& random) {
  const std::string_view chosen = parts.empty() ? "" : random.pick(parts);
  std::erase_if(parts, [&](std::string_view part) { return part != chosen; });
  return parts;
}

std::string resize_everywhere(std::string_view text, Random& random) {
  constexpr int64_t kSizes[] = {0, 0, 0, 1, 1, 2, 3, 17, 33, int64_t{1} << 30, int64_t{1} << 40};
  return replaced(text, pick_alike(all_dims(text), random), cat(random.pick(kSizes)));
}

std::string hide_a_size(std::string_view text, Random& random) {
  Parts dims;
  for (const std::string_view line : spans_of(text, "builtin.input", '\n'))
    std::ranges::copy(all_dims(line), std::back_inserter(dims));
  return dims.empty() ? std::string(text) : replaced(text, {random.pick(dims)}, "?");
}

std::string retype_everywhere(std::string_view text, Random& random) {
  Parts dtypes = types_of(text);
  for (std::string_view& type : dtypes) type = type.substr(0, type.find('['));
  return replaced(text, pick_alike(dtypes, random), random.pick(kDTypes).name);
}

// Constants are folded and packed, and can have sizes that no input is made up for.
std::string swap_input_and_constant(std::string_view text, Random& random) {
  const bool fixes = random.one_in(2);
  Parts sources = spans_of(text, fixes ? "builtin.input" : "builtin.constant", ':');
  if (sources.empty()) return std::string(text);
  return replaced(text, {random.pick(sources)},
                  fixes ? cat("builtin.constant [", random.below(3), "] :")
                        : cat("builtin.input {name = \"", random.below(1000), "\"} :"));
}

// An input of `other` becomes an output of `text`, so that passes meet new pairs of operators.
std::string chain(std::string_view text, std::string_view other, Random& random) {
  const std::string prefix = cat('n', random.below(1000));
  std::string second;
  for (size_t i = 0; i < other.size(); ++i) {
    second += other[i];
    if (other[i] == '%' || other.substr(0, i + 1).ends_with("name = \"")) second += prefix;
  }
  Parts outputs = spans_of(text, "builtin.output(", '\n');
  Parts inputs = spans_of(second, "builtin.input", '\n');
  if (outputs.empty() || inputs.empty()) return std::string(text);
  const std::string_view output = random.pick(outputs);
  const std::string_view value = output.substr(0, output.find(')'));
  return replaced(text, {output}, "") +
         replaced(second, {inputs[random.one_in(2) ? 0 : random.below(inputs.size())]},
                  cat("tensor.concat", value.substr(value.find('(')), ") {axis = 0}\n"));
}

// Computing with large constants at load is honest work, but would look like a hang.
bool has_large_constant(const Program& program) {
  constexpr double kMostElements = 1 << 15;
  const std::string text = program.text();
  return std::ranges::any_of(spans_of(text, " elided : ", ']'), [](std::string_view type) {
    double count = 1;
    for (const std::string_view dim : dims_of(type)) count *= static_cast<double>(number_in(dim));
    return count > kMostElements;
  });
}

}  // namespace

void test(std::string_view input) {
  const Program program = load_program(as_bytes(input));
  if (!has_large_constant(program)) exercise(program, input, {".oir", ".oar"});
}

std::string mutate(std::string input, std::string_view other, Random& random) {
  constexpr size_t kLongestChain = 3000;
  const size_t mutation = random.below(16);
  if (mutation < 3) return resize_everywhere(input, random);
  if (mutation == 3) return hide_a_size(input, random);
  if (mutation == 4) return retype_everywhere(input, random);
  if (mutation == 5) return swap_input_and_constant(input, random);
  if (mutation == 6 && input.size() + other.size() < kLongestChain)
    return chain(input, other, random);
  return mutate_tokens(std::move(input), other, random);
}

}  // namespace oarlock::fuzz
