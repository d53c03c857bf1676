#include "ir/parser.hpp"

#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstring>

#include "ir/attribute_parser.hpp"
#include "ir/printer.hpp"
#include "ir/variable.hpp"
#include "oarlock/sdk/format_limits.hpp"

namespace oarlock::ir {
namespace {

// Of all the constants of a text that one element fills.
constexpr size_t kMaxFilledMiB = 256;

// The element's bits, in the low bytes.
uint64_t parse_element(Lexer& lexer, DType dtype) {
  switch (dtype) {
    case DType::kF64:
      return std::bit_cast<uint64_t>(lexer.real());
    case DType::kF32:
      return std::bit_cast<uint32_t>(lexer.single());
    case DType::kF16:
      return float_to_f16(lexer.single());
    case DType::kBF16:
      return float_to_bf16(lexer.single());
    case DType::kU64:
      return lexer.unsigned_integer();
    case DType::kBool:
      if (lexer.accept_word("true") || lexer.accept_word("1")) return 1;
      if (lexer.accept_word("false") || lexer.accept_word("0")) return 0;
      lexer.fail_expecting("true or false");
    default:
      require(is_integer(dtype), "the elements of ", dtype, " must be given as bytes");
  }
  const int64_t value = lexer.integer();
  const oar_dtype abi = to_abi(dtype);
  const int64_t beyond = value >> (abi.code == OAR_INT ? abi.bits - 1 : abi.bits);
  require(beyond == 0 || (beyond == -1 && abi.code == OAR_INT), value, " does not fit in ", dtype);
  return static_cast<uint64_t>(value);
}

Variable parse_elements(Lexer lexer, const Type& type, size_t& filled_bytes) {
  const size_t bytes = byte_size(type.dtype(), type.dims);
  const size_t width = size_of(type.dtype());
  std::vector<uint64_t> elements;
  lexer.list_until("]", [&] { elements.push_back(parse_element(lexer, type.dtype())); });
  require(elements.size() == 1 || elements.size() * width == bytes, type.text, " has ",
          bytes / width, " elements, not ", elements.size());
  if (elements.size() * width < bytes) filled_bytes += bytes;
  require(filled_bytes <= kMaxFilledMiB << 20, "filled constants pass the limit of ", kMaxFilledMiB,
          " MiB; use tensor.broadcast");
  Variable tensor = new_tensor(type.dtype(), type.dims);
  char* out = tensor.tensor().data<char>();
  size_t done = 0;
  for (; done < std::min(bytes, elements.size() * width); done += width)
    std::memcpy(out + done, &elements[done / width], width);
  for (; done < bytes; done *= 2) std::memcpy(out + done, out, std::min(done, bytes - done));
  return tensor;
}

// Before anything is built. A line that starts by naming results holds an operator.
void check_operator_count_of(std::string_view text) {
  for (size_t at = 0, count = 0; at < text.size(); at = text.find('\n', at)) {
    if ((at = text.find_first_not_of(" \t\r\n", at)) == text.npos || text[at] != '%') continue;
    at = text.find_first_of("=:)/\n", at);
    if (at != text.npos && text[at] == '=') sdk::check_operator_count(++count);
  }
}

class Parser {
 public:
  Parser(std::string_view text, Builder& builder)
      : lexer_(text), builder_(builder), context_(*builder.program.context), counted_(text.data()) {
    check_operator_count_of(text);
  }

  void parse() {
    with_context([&] { return lexer_.describe(blamed_ ? blamed_ : lexer_.position()); },
                 [&] {
                   if (lexer_.accept_word("oir")) {
                     const int64_t version = lexer_.integer();
                     if (version != kTextVersion)
                       unsupported("version ", version, " of the text form is not known");
                   }
                   while (!lexer_.at_end()) parse_statement();
                 });
  }

 private:
  void parse_statement() {
    if (lexer_.accept_word("attribute")) {
      const oar_named_attr attr = parse_named_attr();
      builder_.program.attrs[from_abi(attr.name)] = attr.value;
    } else if (lexer_.accept_word("parameter")) {
      const std::string name = lexer_.string();
      require(!builder_.program.parameter(name), "the parameter '", name, "' is defined twice");
      lexer_.expect(":");
      const Type* type = parse_type(lexer_, context_);
      builder_.program.set_parameter(name, type,
                                     lexer_.accept("=") ? lexer_.hex_bytes() : Variable());
    } else {
      parse_op(*builder_.program.body, 0);
    }
  }

  std::string_view parse_name() {
    return context_.intern(lexer_.at("\"") ? lexer_.string() : lexer_.identifier());
  }

  oar_named_attr parse_named_attr() {
    const std::string_view name = parse_name();
    lexer_.expect("=");
    return {to_abi(name), parse_attribute(lexer_, context_)};
  }

  std::string_view parse_value_name() {
    lexer_.expect("%");
    return lexer_.word();
  }

  Value* parse_operand() {
    if (lexer_.accept_word("none")) return nullptr;
    const char* start = lexer_.position();
    const std::string_view name = parse_value_name();
    const auto found = values_.find(name);
    if (found != values_.end()) return found->second;
    blamed_ = start;
    fail("%", name, " is not defined here");
  }

  void define(std::string_view name, Value* value) {
    require(values_.emplace(name, value).second, "%", name, " is defined twice");
    defined_.push_back(name);
  }

  Region* parse_region(int nesting) {
    require(nesting <= kMaxNesting, "regions nest deeper than the limit of ", kMaxNesting);
    Region* region = builder_.program.new_block();
    const size_t outer_count = defined_.size();
    if (lexer_.accept("(")) {
      lexer_.list_until(")", [&] {
        const std::string_view name = parse_value_name();
        lexer_.expect(":");
        define(name, builder_.program.add_argument(*region, parse_type(lexer_, context_)));
      });
    }
    lexer_.expect("{");
    while (!lexer_.accept("}")) parse_op(*region, nesting);
    for (; defined_.size() > outer_count; defined_.pop_back()) values_.erase(defined_.back());
    return region;
  }

  // The elements come before the type that says how to read them. Null if they are elided.
  Variable parse_constant(std::vector<const Type*>& types) {
    Variable bytes;
    const bool has_digits = lexer_.accept("[");
    const Lexer digits = lexer_;
    if (has_digits) {
      lexer_.list_until("]",
                        [&] { lexer_.at_number() ? void(lexer_.real()) : void(lexer_.word()); });
    } else if (!lexer_.accept_word("elided")) {
      bytes = lexer_.hex_bytes();
    }
    lexer_.expect(":");
    const Type& type = *types.emplace_back(parse_type(lexer_, context_));
    require(type.info.kind == OAR_TYPE_TENSOR, "a constant is a tensor, not ", type.text);
    const size_t size = byte_size(type.dtype(), type.dims);
    if (has_digits) return parse_elements(digits, type, filled_bytes_);
    if (!bytes) return {};
    require(bytes.tensor().bytes() == size, type.text, " has ", size, " bytes, not ",
            bytes.tensor().bytes());
    return new_view(std::move(bytes), type.dtype(), type.dims, 0);
  }

  void parse_op(Block& block, int nesting) {
    const char* start = lexer_.position();
    for (; counted_ != start; ++counted_) {
      column_ = *counted_ == '\n' ? 1 : column_ + 1;
      line_ += column_ == 1 ? 1 : 0;
    }
    const std::pair place(line_, column_);
    std::vector<std::string_view> result_names;
    if (lexer_.at("%")) lexer_.list_until("=", [&] { result_names.push_back(parse_value_name()); });
    OpDescription op{parse_name()};
    Variable constant;
    if (op.name == builtin().constant->name) {
      constant = parse_constant(op.result_types.emplace());
    } else {
      if (lexer_.accept("("))
        lexer_.list_until(")", [&] { op.operands.push_back(parse_operand()); });
      if (lexer_.accept("{"))
        lexer_.list_until("}", [&] { op.attrs.push_back(parse_named_attr()); });
      while (lexer_.accept_word("region")) op.regions.push_back(parse_region(nesting + 1));
      if (result_names.empty() && (!find_op(op.name) || op.name == "builtin.fail"))
        op.result_types.emplace();
      if (lexer_.accept(":")) {
        op.result_types.emplace();
        do {
          op.result_types->push_back(parse_type(lexer_, context_));
        } while (lexer_.accept(","));
      }
    }
    builder_.location = lexer_.accept("@") ? context_.intern(lexer_.string()) : "";

    blamed_ = start;
    builder_.point = {&block, nullptr};
    sdk::check_operator_count(builder_.program.mark().ops + 1);
    Operation* made = builder_.create(std::move(op));
    std::tie(made->line, made->column) = place;
    if (constant) made->results[0]->set_constant(std::move(constant));
    require(result_names.size() <= made->results.size(), made->name(), " has ",
            made->results.size(), " results, not ", result_names.size());
    for (size_t i = 0; i < result_names.size(); ++i) define(result_names[i], made->results[i]);
    blamed_ = nullptr;
  }

  Lexer lexer_;
  Builder& builder_;
  Context& context_;
  const char* counted_;  // Is at `line_` and `column_`.
  uint32_t line_ = 1;
  uint32_t column_ = 1;
  size_t filled_bytes_ = 0;
  boost::unordered_flat_map<std::string_view, Value*, std::hash<std::string_view>> values_;
  std::vector<std::string_view> defined_;
  const char* blamed_ = nullptr;  // Where an error points, if not at the next token.
};

}  // namespace

bool looks_like_text_form(std::string_view head) {
  Lexer lexer(head);
  const std::string_view word = lexer.peek_word();
  // An operation without results, such as a function.
  if (dialect_of(word) != word) return lexer.accept(word) && lexer.at("{");
  return lexer.at("%") || word == "oir" || word == "attribute" || word == "parameter";
}

void parse_program(std::string_view text, Builder& builder) { Parser(text, builder).parse(); }

}  // namespace oarlock::ir
