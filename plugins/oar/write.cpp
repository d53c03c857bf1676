#include <map>
#include <unordered_map>

#include "layout.hpp"
#include "oarlock/program_attrs.h"

namespace oarlock::oar {
namespace {

// The host reads no larger graph file.
constexpr uint64_t kMaxFileBytes = uint64_t{8} << 30;

// Unsigned LEB128.
void put(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

void put_text(std::string& out, std::string_view text) {
  put(out, text.size());
  out += text;
}

void put_list(std::string& out, const std::vector<uint64_t>& numbers) {
  put(out, numbers.size());
  for (const uint64_t number : numbers) put(out, number);
}

std::vector<oar_named_attr> attrs_of(Program program) {
  const auto* attrs = find_interface<oar_program_attrs>("builtin", OAR_PROGRAM_ATTRS_INTERFACE,
                                                        OAR_PROGRAM_ATTRS_MAJOR);
  require(attrs, "the host cannot list a program's attributes");
  std::vector<oar_named_attr> all(attrs->list(program.abi(), nullptr, 0));
  attrs->list(program.abi(), all.data(), all.size());
  return all;
}

class Writer {
 public:
  explicit Writer(Program program) {
    put_attrs(attrs_of(program));
    put(program_, program.parameter_count());
    for (size_t i = 0; i < program.parameter_count(); ++i) {
      const Parameter parameter = program.parameter(program.parameter_name(i));
      put(program_, entry(program.parameter_name(i)));
      put(program_, entry(parameter.type));
      put_blob(parameter.bytes);
    }
    put_block(program.body());
  }

  void write(Sink& sink) const {
    const std::string graph = joined_sections();
    static constexpr char kZeros[kAlignment] = {};
    std::vector<std::string_view> pieces{graph};
    Header header{.graph_size = graph.size(), .file_size = kHeaderEnd + graph.size()};
    for (const std::string_view blob : blobs_) {
      pieces.emplace_back(kZeros, aligned(header.file_size) - header.file_size);
      pieces.push_back(blob);
      header.file_size = aligned(header.file_size) + blob.size();
    }
    if (header.file_size > kMaxFileBytes)
      unsupported("the program takes ", header.file_size, " bytes; the limit is 8 GiB");
    for (const std::string_view piece : pieces)
      header.checksum = extend_checksum(header.checksum, piece);
    sink.append(sink.path(), kMagic);
    sink.append(sink.path(), {reinterpret_cast<const char*>(&header), sizeof header});
    for (const std::string_view piece : pieces) sink.append(sink.path(), piece);
  }

 private:
  std::string joined_sections() const {
    std::string graph;
    put(graph, dialects_.size());
    for (const auto& [name, version] : dialects_) {
      put_text(graph, name);
      put(graph, version);
    }
    put(graph, blobs_.size());
    for (const std::string_view blob : blobs_) put(graph, blob.size());
    put(graph, entry_count_);
    return graph + table_ + program_;
  }

  // The name of an operator, a type or an attribute.
  uint64_t qualified_name(std::string_view name) {
    const auto [dialect, is_new] = dialects_.try_emplace(dialect_of(name));
    if (is_new) dialect->second = host->registry->dialect_version(cat(dialect->first).c_str());
    return entry(name);
  }

  // Each of these three gives an index in the table, in which an entry follows its parts.
  uint64_t entry(std::string_view text) {
    const auto [found, is_new] = strings_.try_emplace(text, entry_count_);
    if (is_new) {
      start_entry(OAR_ATTR_STRING);
      put_text(table_, text);
    }
    return found->second;
  }

  uint64_t entry(Type type) {
    if (const auto found = entries_.find(type.abi()); found != entries_.end()) return found->second;
    if (type.is_list()) return add(type.abi(), kListType, {entry(type.element())});
    if (!type.name().empty())
      return add(type.abi(), kDialectType, parametric(type.name(), type.parameters()));
    std::vector<uint64_t> fields{entry(name_of(type.dtype()))};
    for (const int64_t dim : type.dims()) fields.push_back(static_cast<uint64_t>(dim) + 1);
    return add(type.abi(), kTensorType, fields);
  }

  uint64_t entry(Attr attr) {
    if (const auto found = entries_.find(attr.abi()); found != entries_.end()) return found->second;
    const oar_attr_info& info = *host->ir->attr_info(attr.abi());
    std::vector<uint64_t> fields;
    switch (info.kind) {
      case OAR_ATTR_STRING:
        return entry(attr.as_string());
      case OAR_ATTR_TYPE:
        return entry(attr.as_type());
      case OAR_ATTR_DIALECT:
        return add(attr.abi(), info.kind, parametric(attr.name(), attr.parameters()));
      case OAR_ATTR_ARRAY:
        for (const Attr item : attr.as_array()) fields.push_back(entry(item));
        return add(attr.abi(), info.kind, fields);
      default:
        start_entry(info.kind);
        put_text(table_, {static_cast<const char*>(info.data), info.count * sizeof(int64_t)});
        return entries_[attr.abi()] = entry_count_ - 1;
    }
  }

  std::vector<uint64_t> parametric(std::string_view name, std::span<const Attr> parameters) {
    std::vector<uint64_t> fields{qualified_name(name)};
    for (const Attr parameter : parameters) fields.push_back(entry(parameter));
    return fields;
  }

  void start_entry(uint64_t tag) {
    put(table_, tag);
    ++entry_count_;
  }

  uint64_t add(const void* handle, uint64_t tag, const std::vector<uint64_t>& fields) {
    start_entry(tag);
    put_list(table_, fields);
    return entries_[handle] = entry_count_ - 1;
  }

  // What shares its memory is stored once. The program keeps that memory alive.
  void put_blob(const Variable& variable) {
    if (!variable) return put(program_, 0);
    const std::string_view bytes(variable.tensor().data<char>(), variable.tensor().bytes());
    const auto [found, is_new] = blob_numbers_.try_emplace(
        {reinterpret_cast<uintptr_t>(bytes.data()), bytes.size()}, blobs_.size() + 1);
    if (is_new) blobs_.push_back(bytes);
    put(program_, found->second);
  }

  void put_attrs(std::span<const oar_named_attr> attrs) {
    put(program_, attrs.size());
    for (const oar_named_attr& attr : attrs) {
      put(program_, entry(from_abi(attr.name)));
      put(program_, entry(Attr(attr.value)));
    }
  }

  void define(std::span<const Value> values) {
    put(program_, values.size());
    for (const Value value : values) {
      put(program_, entry(value.type()));
      value_numbers_.emplace(value.abi(), value_numbers_.size() + 1);
    }
  }

  void put_block(Block block) {
    define(block.arguments());
    const std::vector<Op> ops = block.ops();
    put(program_, ops.size());
    for (const Op op : ops) {
      put(program_, qualified_name(op.name()));
      put(program_, entry(op.location()));
      put(program_, op.operands().size());
      for (const Value operand : op.operands())
        put(program_, operand ? value_numbers_.at(operand.abi()) : 0);
      put_attrs(op.attrs());
      put(program_, op.region_count());
      for (size_t i = 0; i < op.region_count(); ++i) put_block(op.region(i));
      define(op.results());
      if (op.is("builtin.constant")) put_blob(op.result().constant());
    }
  }

  std::map<std::string_view, uint32_t> dialects_;
  std::vector<std::string_view> blobs_;
  std::string table_;
  uint64_t entry_count_ = 0;
  std::string program_;

  std::unordered_map<std::string_view, uint64_t> strings_;
  std::unordered_map<const void*, uint64_t> entries_;
  std::map<std::pair<uintptr_t, size_t>, uint64_t> blob_numbers_;
  std::unordered_map<const oar_value*, uint64_t> value_numbers_;
};

}  // namespace

void write(Program program, Sink& sink) { Writer(program).write(sink); }

}  // namespace oarlock::oar
