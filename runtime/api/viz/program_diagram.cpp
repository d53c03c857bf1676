#include "api/viz/program_diagram.hpp"

#include <algorithm>
#include <unordered_set>

#include "api/backpropagation.hpp"
#include "api/ports.hpp"
#include "ir/printer.hpp"

namespace oarlock::viz {

using namespace ir;

namespace {

using Cell = Diagram::Cell;

std::string compact(std::string text) {
  std::erase(text, ' ');
  return text;
}

std::string type_text(const Type& type) {
  return compact(type.is_tensor() ? cat(type.dtype(), AsShape{type.dims}) : type.text);
}

std::string attribute_text(const Attribute& attr) {
  if (attr.info.kind == OAR_ATTR_FLOAT) return cat(static_cast<float>(attr.items<double>()[0]));
  std::string text;
  print_attribute(text, attr);
  return attr.info.kind == OAR_ATTR_STRING ? std::string(attr.string()) : compact(text);
}

std::string constant_text(const Value& value) {
  if (!value.known.empty()) return compact(cat(Ints(value.known)));
  const sdk::Tensor tensor = value.constant.tensor();
  if (tensor && tensor.count() == 1 && is_float(tensor.dtype()))
    return cat(static_cast<float>(tensor.element<double>(0)));
  return type_text(*value.type);
}

bool has_default_value(const Operation& op, const oar_named_attr& attr) {
  if (!op.record) return false;
  const std::vector<AttrSpec>& specs = op.record->signature.attrs;
  const auto spec = std::ranges::find(specs, from_abi(attr.name), &AttrSpec::name);
  return spec != specs.end() && spec->default_value &&
         attribute_text(*spec->default_value) == attribute_text(*attr.value);
}

// The names in the signature's braces, as in "{then, else}".
std::string region_name(const Operation& op, size_t index) {
  std::string_view names = op.record ? std::string_view(op.record->signature_text) : "";
  if (names.rfind('{') == names.npos) return cat("region ", index);
  names.remove_prefix(names.rfind('{') + 1);
  for (; index > 0; --index) names.remove_prefix(names.find(',') + 1);
  return compact(std::string(names.substr(0, names.find_first_of(",}"))));
}

class Painter {
 public:
  Painter(bool expand, const Annotate& annotate) : expand_(expand), annotate_(annotate) {}

  Diagram paint(const ir::Program& program) {
    diagram_.joins_runs = !expand_;
    add_block(*program.body, 0);
    return std::move(diagram_);
  }

 private:
  bool is_constant(const Operation& op) const {
    if (op.record == builtin().get_parameter) return true;
    if (!op.regions.empty() || op.record == builtin().input || !api::is_repeatable(op))
      return false;
    return std::ranges::all_of(op.operands,
                               [&](const Value* x) { return !x || constants_.contains(x); });
  }

  bool is_shape_arithmetic(const Operation& op) const {
    bool reads_a_shape = false;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const Value* x = op.operands[i];
      if (!x || constants_.contains(x)) continue;
      if (!shapes_.contains(x) &&
          !(op.record && op.record->signature.operand(i).only_shape_is_read))
        return false;
      reads_a_shape = true;
    }
    return reads_a_shape && op.regions.empty() &&
           std::ranges::none_of(op.results, api::holds_floats);
  }

  std::string details_of(const Operation& op) const {
    std::vector<std::string> parts;
    for (const Value* operand : op.operands) {
      if (!operand || rows_.contains(operand)) continue;
      const std::string text = constant_text(*operand);
      if (parts.empty() || parts.back() != text) parts.push_back(text);
    }
    for (const oar_named_attr& attr : op.attrs) {
      if (!has_default_value(op, attr))
        parts.push_back(cat(from_abi(attr.name), "=", attribute_text(*attr.value)));
    }
    std::string text;
    for (const std::string& part : parts) text += cat(text.empty() ? "" : " ", part);
    return text;
  }

  template <class Values>
  static std::string types_of(const Values& values) {
    std::vector<std::string> types;
    for (const Value* value : values) {
      if (value && (!value->uses.empty() || values.size() == 1))
        types.push_back(type_text(*value->type));
    }
    return comma_separated(types);
  }

  Diagram::Row row_of(const Operation& op, size_t frame) const {
    Diagram::Row row{{{std::string(op.name()), Cell::kTitle},
                      {"", Cell::kAside},
                      {types_of(op.results)},
                      {"", Cell::kAside}},
                     colour::kPlain,
                     frame};
    if (op.record == builtin().input || op.record == builtin().output ||
        op.record == builtin().get_parameter) {
      const bool is_output = op.record == builtin().output;
      row.cells[kOperator].text = api::name_of_port(op);
      row.cells[kDetails].text = is_output                      ? "output"
                                 : op.record == builtin().input ? "input"
                                                                : "parameter";
      if (is_output) row.cells[kResults].text = types_of(op.operands);
      row.fill = op.record == builtin().get_parameter ? colour::kWeight : colour::kPort;
      row.stands_alone = true;
      return row;
    }
    row.cells[kDetails].text =
        op.record == builtin().constant ? constant_text(*op.results[0]) : details_of(op);
    row.cells[kLayer].text = op.location();
    if (is_constant(op)) row.fill = colour::kWeight;
    if (is_shape_arithmetic(op)) row.fill = colour::kFaint;
    if (!op.record) row.fill = colour::kAlarm;
    if (annotate_) annotate_(op, row);
    return row;
  }

  void link_operands(const Operation& op, size_t row) {
    for (const Value* operand : op.operands) {
      if (const auto source = rows_.find(operand); source != rows_.end())
        diagram_.links.push_back({source->second, row, shapes_.contains(operand)});
    }
  }

  size_t add_frame(std::string label, size_t parent) {
    diagram_.frames.push_back({std::move(label), parent});
    return diagram_.frames.size() - 1;
  }

  void add_block(const Block& block, size_t frame) {
    for (const Operation* op = block.first; op; op = op->next) {
      if (op->record == builtin().yield) continue;
      if (!op->results.empty() && is_constant(*op)) {
        constants_.insert(op->results.begin(), op->results.end());
        if (!expand_) continue;
      }
      size_t row = diagram_.add(row_of(*op, frame));
      link_operands(*op, row);
      if (is_shape_arithmetic(*op)) shapes_.insert(op->results.begin(), op->results.end());
      if (!op->regions.empty()) row = add_regions(*op, row, frame);
      for (const Value* result : op->results) rows_[result] = row;
    }
  }

  // Between the operation's own row and one for its results, which is given back.
  size_t add_regions(const Operation& op, size_t start, size_t frame) {
    std::vector<size_t> ends;
    for (const Region* region : op.regions) {
      const size_t inner = add_frame(cat(op.name(), ": ", region_name(op, ends.size())), frame);
      const size_t first_row = diagram_.rows.size();
      for (const Value* argument : region->arguments) {
        if (argument->uses.empty()) continue;
        rows_[argument] = diagram_.add(
            {{{cat("argument ", argument->index), Cell::kTitle}, {}, {type_text(*argument->type)}},
             colour::kPort,
             inner});
        diagram_.links.push_back({start, rows_[argument]});
      }
      const bool has_arguments = diagram_.rows.size() > first_row;
      add_block(*region, inner);
      ends.push_back(diagram_.add({{{"yield", Cell::kTitle}}, colour::kPort, inner}));
      if (region->last && region->last->record == builtin().yield)
        link_operands(*region->last, ends.back());
      if (!has_arguments) diagram_.links.push_back({start, first_row, true});
    }
    const size_t end = diagram_.add({{{cat("end of ", op.name()), Cell::kTitle},
                                      {},
                                      std::exchange(diagram_.rows[start].cells[kResults], {})},
                                     colour::kPlain,
                                     frame});
    for (const size_t yield : ends) diagram_.links.push_back({yield, end});
    return end;
  }

  bool expand_;
  const Annotate& annotate_;
  Diagram diagram_;
  std::unordered_map<const Value*, size_t> rows_;
  std::unordered_set<const Value*> constants_;
  std::unordered_set<const Value*> shapes_;
};

}  // namespace

Diagram diagram_of(const ir::Program& program, bool expand, const Annotate& annotate) {
  return Painter(expand, annotate).paint(program);
}

}  // namespace oarlock::viz
