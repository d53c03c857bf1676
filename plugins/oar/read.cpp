#include <algorithm>

#include "oarlock/sdk/format_limits.hpp"
#include "table.hpp"

namespace oarlock::oar {
namespace {

constexpr int kMaxNesting = 64;  // As the host's.

Header checked_header(std::string_view file) {
  require(file.starts_with(kMagic.substr(0, file.size())), "this is not a .oar file");
  require(file.size() >= kHeaderEnd, "the file is truncated: it ends in its header");
  Header header;
  std::memcpy(&header, file.data() + kMagic.size(), sizeof header);
  if (header.version != kVersion) {
    unsupported("the file is in version ", header.version,
                " of the .oar format, and this release reads version ", kVersion);
  }
  require(file.size() >= header.file_size, "the file is truncated: it has ", file.size(),
          " of its ", header.file_size, " bytes");
  require_sound(file.size() == header.file_size, "it goes on after its end");
  require_sound(header.graph_size <= file.size() - kHeaderEnd, "its graph is larger than itself");
  require_sound(header.checksum == extend_checksum(0, file.substr(kHeaderEnd)),
                "its checksum does not match");
  return header;
}

// The stored bytes of constants and parameters. Each is copied once, whatever refers to it.
class Blobs {
 public:
  Blobs(Cursor& cursor, std::string_view file, uint64_t offset) {
    for (size_t left = cursor.count(); left > 0; --left) {
      const uint64_t size = cursor.number();
      offset = aligned(offset);
      require_sound(offset <= file.size() && size <= file.size() - offset,
                    "a tensor lies past its end");
      blobs_.push_back({file.substr(offset, size), {}});
      offset += size;
    }
    require_sound(offset == file.size(), "its tensors do not fill it");
  }

  // A 1-D u8 tensor, or null for the number 0.
  Variable get(uint64_t number) {
    if (number == 0) return {};
    require_sound(number <= blobs_.size(), "it has no tensor ", number);
    auto& [bytes, copy] = blobs_[number - 1];
    if (!copy) copy = Variable::copy_of(DType::kU8, {std::ssize(bytes)}, bytes.data());
    return copy;
  }

 private:
  std::vector<std::pair<std::string_view, Variable>> blobs_;
};

std::vector<Type> result_types(Op op) {
  std::vector<Type> types;
  for (const Value result : op.results()) types.push_back(result.type());
  return types;
}

class Reader {
 public:
  Reader(std::string_view file, uint64_t graph_size, Builder& builder)
      : b_(builder),
        cursor_(file.substr(kHeaderEnd, graph_size)),
        dialects_(cursor_),
        blobs_(cursor_, file, kHeaderEnd + graph_size),
        table_(cursor_, dialects_, builder) {}

  void read(bool graph_only) {
    for (const NamedAttr& attr : read_attrs()) b_.set_program_attr(attr.name, attr.value);
    for (size_t left = cursor_.count(); left > 0; --left) {
      const std::string_view name = table_.text(cursor_.number());
      const Type type = table_.type(cursor_.number());
      const uint64_t blob = cursor_.number();
      b_.set_parameter(name, {type, blobs_.get(graph_only ? 0 : blob)});
    }
    require_sound(read_types().empty(), "the program's body has arguments");
    read_ops(b_.program().body(), 0);
    require_sound(cursor_.at_end(), "its graph goes on after the program");
    for (const Op op : old_ops_) {
      if (!op.is_erased()) upgrade(op);
    }
  }

 private:
  Attrs read_attrs() {
    Attrs attrs;
    for (size_t left = cursor_.count(); left > 0; --left) {
      const std::string_view name = table_.text(cursor_.number());
      attrs.push_back({name, table_.attr(cursor_.number())});
    }
    return attrs;
  }

  std::vector<Type> read_types() {
    std::vector<Type> types(cursor_.count());
    for (Type& type : types) type = table_.type(cursor_.number());
    return types;
  }

  Values read_operands() {
    Values operands(cursor_.count());
    for (Value& operand : operands) {
      const uint64_t number = cursor_.number();
      require_sound(number < values_.size() && (number == 0 || values_[number]), "value ", number,
                    " is used where it is not defined");
      operand = values_[number];
    }
    return operands;
  }

  Block read_region(int nesting) {
    require(nesting <= kMaxNesting, "regions nest deeper than the limit of ", kMaxNesting);
    const size_t outer_count = in_scope_.size();
    const Block region = b_.new_region(read_types());
    define(region.arguments());
    read_ops(region, nesting);
    for (; in_scope_.size() > outer_count; in_scope_.pop_back()) values_[in_scope_.back()] = {};
    return region;
  }

  void define(std::span<const Value> values) {
    for (const Value value : values) {
      in_scope_.push_back(values_.size());
      values_.push_back(value);
    }
  }

  void read_ops(Block block, int nesting) {
    const size_t op_count = cursor_.count();
    op_count_ += op_count;
    sdk::check_operator_count(op_count_);
    for (size_t left = op_count; left > 0; --left) {
      const std::string_view name = table_.text(cursor_.number());
      const std::string_view location = table_.text(cursor_.number());
      const Values operands = read_operands();
      const Attrs attrs = read_attrs();
      std::vector<Block> regions;
      for (size_t count = cursor_.count(); count > 0; --count)
        regions.push_back(read_region(nesting + 1));
      const std::vector<Type> types = read_types();
      b_.insert_at_end(block);
      b_.set_location(location);
      const Upgrade& upgrade = dialects_.upgrade_for(name);
      if (name == "builtin.constant") {
        require_sound(types.size() == 1 && operands.empty() && attrs.empty() && regions.empty(),
                      "a constant is malformed");
        define(constant(types[0], blobs_.get(cursor_.number())).producer().results());
      } else if (upgrade.functions.upgrade_op) {
        const std::string old_name = cat(name, '@', upgrade.stored_version);
        define(old_ops_.emplace_back(b_.create_typed(old_name, operands, attrs, types, regions))
                   .results());
      } else {
        define(b_.create_typed(name, operands, attrs, types, regions).results());
      }
    }
  }

  // Without bytes its elements are elided.
  Value constant(Type type, const Variable& bytes) {
    require_sound(type.is_tensor() && type.name().empty() &&
                      std::ranges::count(type.dims(), kUnknownDim) == 0,
                  "a constant is of type ", type);
    if (!bytes) return b_.create_typed("builtin.constant", {}, {}, {type}).result();
    const Variable tensor = bytes.view(type.dtype(), type.dims());
    require_sound(tensor.tensor().bytes() == bytes.tensor().bytes(), bytes.tensor().bytes(),
                  " bytes are not a constant of type ", type);
    return b_.constant(tensor);
  }

  // Only now that its users exist can it be replaced.
  void upgrade(Op op) {
    const std::string_view name = op.name().substr(0, op.name().rfind('@'));
    const auto& [version, functions] = dialects_.upgrade_for(name);
    const auto stand_before = [&] {
      b_.insert_before(op);
      b_.set_location(op.location());
    };
    try {
      stand_before();
      check(functions.upgrade_op(functions.data, b_.abi(), op.abi(), version));
      if (op.is_erased()) return;
      stand_before();
      std::vector<Block> regions(op.region_count());
      for (size_t i = 0; i < regions.size(); ++i) regions[i] = b_.take_region(op, i);
      const Op renamed =
          b_.create_typed(name, op.operands(), attrs_of(op), result_types(op), regions);
      b_.replace(op, renamed.results());
    } catch (Error& error) {
      error.add_context(cat("upgrading ", name, " from version ", version));
      throw;
    }
  }

  Builder& b_;
  Cursor cursor_;
  Dialects dialects_;
  Blobs blobs_;
  Table table_;
  Values values_{Value()};        // By number. Null for 0, and once their region has ended.
  std::vector<size_t> in_scope_;  // The numbers of the others.
  size_t op_count_ = 0;
  std::vector<Op> old_ops_;
};

}  // namespace

void read(const oar_source& source, Builder& b) {
  require(!source.weights_path && source.weights_bytes.size == 0,
          "a .oar file holds its weights, so none can be given apart");
  const std::string_view file = from_abi(source.bytes);
  Reader(file, checked_header(file).graph_size, b).read(source.graph_only != 0);
}

}  // namespace oarlock::oar
