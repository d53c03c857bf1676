#include "sample.hpp"

#include <algorithm>
#include <set>

#include "oarlock/sdk/dims.hpp"

namespace oarlock::conformance {
namespace {

constexpr DType kRealDTypes[] = {DType::kF16, DType::kBF16, DType::kF64, DType::kI8,
                                 DType::kI16, DType::kI32,  DType::kI64, DType::kU8,
                                 DType::kU16, DType::kU32,  DType::kU64, DType::kBool};
// Nothing, one, whole vectors, and tiles with a remainder.
constexpr int64_t kEdgeSizes[] = {0, 1, 16, 67, 130};
constexpr int64_t kMostElements = 20'000;

std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ") {
  std::string text;
  for (const std::string& part : parts) text.append(&part == &parts[0] ? "" : separator) += part;
  return text;
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool at_end() { return skip_spaces().empty(); }
  bool take(std::string_view word) {
    const bool found = skip_spaces().starts_with(word);
    if (found) rest_.remove_prefix(word.size());
    return found;
  }
  std::string word() {
    const std::string found(skip_spaces().substr(0, rest_.find_first_of(" ,[]()")));
    rest_.remove_prefix(found.size());
    return found;
  }
  std::vector<std::string> list(std::string_view open, std::string_view close) {
    sdk::require(take(open), "expected ", open, " before '", rest_, "'");
    std::vector<std::string> words;
    while (!take(close)) {
      sdk::require(words.empty() || take(","), "expected ", close, " before '", rest_, "'");
      words.push_back(word());
    }
    return words;
  }

 private:
  std::string_view skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r"), rest_.size()));
    return rest_;
  }
  std::string_view rest_;
};

template <class Number>
Number number_in(const std::string& word) {
  Number number{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  sdk::require(error == std::errc() && *end == '\0', "'", word, "' is not a number that fits");
  return number;
}

Operand parse_operand(Scanner& scanner) {
  const std::string name = scanner.word();
  Operand operand{dtype_named(name)};
  if (name == "none") return operand;
  sdk::require(operand.dtype != DType::kNone, "'", name, "' is not a dtype");
  for (const std::string& size : scanner.list("[", "]")) {
    operand.shape.push_back(number_in<uint32_t>(size));
  }
  if (scanner.take("in ")) {
    const std::vector<std::string> bounds = scanner.list("(", ")");
    sdk::require(bounds.size() == 2, "an interval has two bounds");
    operand.interval = {number_in<double>(bounds[0]), number_in<double>(bounds[1])};
  } else if (scanner.take("=")) {
    operand.elements = scanner.list("[", "]");
    sdk::require(std::ssize(*operand.elements) == sdk::element_count(operand.shape),
                 "the elements do not fill ", type_text(operand.dtype, operand.shape));
    for (const std::string& element : *operand.elements) number_in<double>(element);
  }
  return operand;
}

// Attributes such as `groups = 19` follow the size that they equal.
std::string with_size(std::string attributes, int64_t from, int64_t to) {
  constexpr int64_t kLargestAxis = 4;
  for (const char* end : {",", "}"}) {
    const std::string old = cat("= ", from, end);
    const size_t at = from > kLargestAxis ? attributes.find(old) : attributes.npos;
    if (at != attributes.npos) attributes.replace(at, old.size(), cat("= ", to, end));
  }
  return attributes;
}

}  // namespace

std::string type_text(DType dtype, const Shape& shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(size < 0 ? "?" : cat(size));
  return cat(dtype, "[", joined(sizes, ","), "]");
}

std::string Sample::text() const {
  std::vector<std::string> parts;
  for (const auto& [dtype, shape, interval, elements] : operands) {
    parts.push_back(dtype == DType::kNone ? "none" : type_text(dtype, shape));
    if (interval) parts.back() += cat(" in (", interval->first, ", ", interval->second, ")");
    if (elements) parts.back() += cat(" = [", joined(*elements), "]");
  }
  return cat(joined(parts), attributes.empty() ? "" : " ", attributes);
}

Sample parse_sample(std::string_view line) {
  const size_t brace = std::min(line.find('{'), line.size());
  Sample sample{{}, std::string(line.substr(brace))};
  for (Scanner scanner(line.substr(0, brace)); !scanner.at_end(); scanner.take(",")) {
    sample.operands.push_back(parse_operand(scanner));
  }
  return sample;
}

std::vector<Sample> in_other_dtypes(const Sample& sample) {
  if (sample.operands.empty()) return {};
  const bool has_f32 = std::ranges::count(sample.operands, DType::kF32, &Operand::dtype) > 0;
  const DType from = has_f32 ? DType::kF32 : sample.operands[0].dtype;
  std::vector<Sample> variations;
  for (const DType to : kRealDTypes) {
    Sample variation = sample;
    bool makes_sense = to != from && from != DType::kNone && is_float(to) <= has_f32;
    for (Operand& operand : variation.operands) {
      if (operand.dtype != from) continue;
      operand.dtype = to;
      makes_sense &= !operand.elements || is_float(to);
    }
    if (makes_sense) variations.push_back(std::move(variation));
  }
  return variations;
}

std::vector<Sample> in_edge_shapes(const Sample& sample) {
  if (sample.operands.empty() || sample.operands[0].elements) return {};
  const Shape& first = sample.operands[0].shape;
  if (first.empty() || sdk::element_count(first) == 0) return {};
  std::vector<Sample> variations;
  for (const int64_t from : std::set{first.front(), first[first.size() / 2], first.back()}) {
    for (const int64_t to : kEdgeSizes) {
      Sample variation{sample.operands, with_size(sample.attributes, from, to)};
      int64_t total = 0;
      for (Operand& operand : variation.operands) {
        if (!operand.elements) std::ranges::replace(operand.shape, from, to);
        total += sdk::element_count(operand.shape);
      }
      if (from != 1 && total <= kMostElements) variations.push_back(std::move(variation));
    }
  }
  return variations;
}

}  // namespace oarlock::conformance
