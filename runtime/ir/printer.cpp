#include "ir/printer.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>

#include "ir/catalog.hpp"
#include "ir/lexer.hpp"

namespace oarlock::ir {
namespace {

constexpr int64_t kSmallTensorElements = 32;

void print_hex(std::string& out, unsigned char byte) {
  out += "0123456789abcdef"[byte >> 4];
  out += "0123456789abcdef"[byte & 15];
}

void print_string(std::string& out, std::string_view text) {
  out += '"';
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      out += "\\x";
      print_hex(out, c);
    } else {
      if (c == '"' || c == '\\') out += '\\';
      out += c;
    }
  }
  out += '"';
}

void print_name(std::string& out, std::string_view name) {
  is_identifier(name) ? append_text(out, name) : print_string(out, name);
}

// The shortest digits that read back as the same number, and never as an integer.
template <class Float>
void print_float(std::string& out, Float value) {
  const size_t start = out.size();
  append_text(out, value);
  if (out.find_first_of(".en", start) == out.npos) out += ".0";
}

template <class PrintItem>
void print_list(std::string& out, const char* open, size_t count, const char* close,
                const PrintItem& print_item) {
  out += open;
  for (size_t i = 0; i < count; ++i) {
    if (i > 0) out += ", ";
    print_item(i);
  }
  out += close;
}

void print_bytes(std::string& out, sdk::Tensor tensor) {
  out += "x\"";
  for (const unsigned char byte : std::span(tensor.data<unsigned char>(), tensor.bytes())) {
    print_hex(out, byte);
  }
  out += '"';
}

// Digits lose a NaN's payload.
bool digits_are_exact(sdk::Tensor tensor) {
  if (to_abi(tensor.dtype()).code == OAR_COMPLEX) return false;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    if (std::isnan(tensor.element<double>(i))) return false;
  }
  return true;
}

void print_elements(std::string& out, sdk::Tensor tensor) {
  print_list(out, "[", tensor.count(), "]", [&](size_t index) {
    const auto i = static_cast<int64_t>(index);
    const DType dtype = tensor.dtype();
    if (dtype == DType::kF64) return print_float(out, tensor.element<double>(i));
    if (is_float(dtype)) return print_float(out, tensor.element<float>(i));
    if (dtype == DType::kBool) return append_text(out, tensor.element<bool>(i));
    if (dtype == DType::kU64) return append_text(out, tensor.element<uint64_t>(i));
    append_text(out, tensor.element<int64_t>(i));
  });
}

class Printer {
 public:
  explicit Printer(Elements elements) : prints_all_(elements == Elements::kAll) {}

  std::string print(const Program& program) {
    if (prints_all_) out_ = cat("oir ", kTextVersion, "\n");
    for (const auto& [name, value] : program.attrs) {
      out_ += "attribute ";
      print_name(out_, name);
      out_ += " = ";
      print_attribute(out_, *value);
      out_ += '\n';
    }
    for (const Parameter& parameter : program.parameters()) {
      out_ += "parameter ";
      print_string(out_, parameter.name);
      out_ += cat(" : ", parameter.type->text);
      const sdk::Tensor bytes = parameter.bytes.tensor();
      if (bytes && (prints_all_ || bytes.count() <= kSmallTensorElements)) {
        out_ += " = ";
        print_bytes(out_, bytes);
      }
      out_ += '\n';
    }
    print_block(*program.body, 0);
    return std::move(out_);
  }

 private:
  void print_value(const Value* value) {
    if (!value) return append_text(out_, "none");
    out_ += '%';
    append_text(out_, numbers_.emplace(value, numbers_.size()).first->second);
  }

  void print_constant(sdk::Tensor tensor) {
    out_ += ' ';
    const bool is_small = tensor && tensor.count() <= kSmallTensorElements;
    if (is_small && digits_are_exact(tensor)) return print_elements(out_, tensor);
    if (is_small || (tensor && prints_all_)) return print_bytes(out_, tensor);
    out_ += "elided";
  }

  void print_region(const Region& region, size_t indent) {
    print_list(out_, " region(", region.arguments.size(), ") {\n", [&](size_t i) {
      print_value(region.arguments[i]);
      out_ += cat(": ", region.arguments[i]->type->text);
    });
    print_block(region, indent + 2);
    out_.append(indent, ' ') += '}';
  }

  void print_op(const Operation& op, size_t indent) {
    const size_t result_count = op.results.size();
    if (result_count > 0) {
      print_list(out_, "", result_count, " = ", [&](size_t i) { print_value(op.results[i]); });
    }
    // Quotes tell an odd name from a keyword.
    dialect_of(op.name()) == op.name() ? print_string(out_, op.name())
                                       : print_name(out_, op.name());
    if (op.record == builtin().constant) print_constant(op.results[0]->constant.tensor());
    size_t operand_count = op.operands.size();
    const bool is_padded = op.record && !op.record->signature.last_operand_repeats;
    while (is_padded && operand_count > 0 && !op.operands[operand_count - 1]) --operand_count;
    if (operand_count > 0) {
      print_list(out_, "(", operand_count, ")", [&](size_t i) { print_value(op.operands[i]); });
    }
    if (!op.attrs.empty()) {
      print_list(out_, " {", op.attrs.size(), "}", [&](size_t i) {
        print_name(out_, from_abi(op.attrs[i].name));
        out_ += " = ";
        print_attribute(out_, *op.attrs[i].value);
      });
    }
    for (const Region* region : op.regions) print_region(*region, indent);
    if (result_count > 0) {
      print_list(out_, " : ", result_count, "",
                 [&](size_t i) { out_ += op.results[i]->type->text; });
    }
    if (!op.location().empty()) {
      out_ += " @ ";
      print_string(out_, op.location());
    }
  }

  void print_block(const Block& block, size_t indent) {
    for (const Operation* op = block.first; op; op = op->next) {
      out_.append(indent, ' ');
      print_op(*op, indent);
      out_ += '\n';
    }
  }

  bool prints_all_;
  std::string out_;
  boost::unordered_flat_map<const Value*, size_t> numbers_;
};

}  // namespace

void print_parametric(std::string& out, char sigil, std::string_view name,
                      std::span<const Attribute* const> parameters) {
  (out += sigil) += name;
  if (parameters.empty()) return;
  print_list(out, "<", parameters.size(), ">",
             [&](size_t i) { print_attribute(out, *parameters[i]); });
}

void print_attribute(std::string& out, const Attribute& attr) {
  const size_t count = attr.info.count;
  switch (attr.info.kind) {
    case OAR_ATTR_BOOL:
      return append_text(out, attr.integer() != 0);
    case OAR_ATTR_INT:
      return append_text(out, attr.integer());
    case OAR_ATTR_FLOAT:
      return print_float(out, attr.items<double>()[0]);
    case OAR_ATTR_STRING:
      return print_string(out, attr.string());
    case OAR_ATTR_TYPE:
      return append_text(out, attr.items<const Type*>()[0]->text);
    case OAR_ATTR_INTS:
      return print_list(out, "[", count, "]",
                        [&](size_t i) { append_text(out, attr.items<int64_t>()[i]); });
    case OAR_ATTR_FLOATS:
      return print_list(out, count == 0 ? "floats[" : "[", count, "]",
                        [&](size_t i) { print_float(out, attr.items<double>()[i]); });
    case OAR_ATTR_DIALECT:
      return print_parametric(out, '#', attr.items<const Attribute*>()[0]->string(),
                              attr.items<const Attribute*>().subspan(1));
    default:
      return print_list(out, "(", count, ")", [&](size_t i) {
        print_attribute(out, *attr.items<const Attribute*>()[i]);
      });
  }
}

std::string print_program(const Program& program, Elements elements) {
  return Printer(elements).print(program);
}

}  // namespace oarlock::ir
