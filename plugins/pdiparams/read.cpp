#include <algorithm>
#include <filesystem>

#include "oarlock/paddle/types.hpp"
#include "oarlock/sdk/user_files.hpp"
#include "record.hpp"
#include "weights_file.hpp"

namespace oarlock::pdiparams {
namespace {

using namespace sdk;
using namespace std::string_view_literals;
namespace fs = std::filesystem;
using Weights = std::span<const oar_paddle_weight>;

constexpr std::string_view kOtherModel = "these look like another model's weights";

// Explains the files that users most often give in place of weights.
void refuse_other_kinds(const Stream& stream) {
  const std::string head = stream.peek(512);
  if (head.starts_with("\0\0\0\0"sv)) return;
  if (const char* mistake = download_mistake(head)) fail(mistake);
  require(!head.starts_with('\x80'), "it is a pickle, such as a training checkpoint, not the ",
          "weights of an exported model");
  require(!head.starts_with('{') && !head.starts_with('\n'),
          "it looks like a graph, not weights; are the two files swapped?");
}

Dims without_ones(Ints dims) {
  Dims rest;
  for (const int64_t dim : dims) {
    if (dim != 1) rest.push_back(dim);
  }
  return rest;
}

// Paddle checks nothing here, and its own tools declare quantisation scales as one element and
// quantised weights as floats. So the stored dtype counts, and only a real shape must agree.
bool can_be(Ints stored, Ints declared) {
  const int64_t count = element_count(declared);
  return count <= 1 || without_ones(stored) == without_ones(declared);
}

void read_weight(Stream& stream, const oar_paddle_weight& weight, Builder& builder) {
  const RecordHeader header = read_header(stream);
  const Type stored = builder.tensor_type(header.dtype, header.dims);
  const Type declared = weight.declared_type;
  require(can_be(header.dims, declared.dims()), "it is stored as ", stored,
          " but the graph declares ", declared, "; ", kOtherModel);
  const uint64_t size = header.element_bytes();
  stream.expect(size);
  const Variable bytes =
      Variable::allocate(DType::kU8, {static_cast<int64_t>(size + header.lod.size())});
  char* out = bytes.tensor().data<char>();
  read_elements(stream, header, out);
  std::ranges::copy(header.lod, out + size);
  const auto levels = static_cast<int64_t>(header.lod_levels);
  builder.set_parameter(from_abi(weight.name),
                        {paddle::dense_tensor_type(builder, stored, levels), bytes});
}

void read_all(Stream& stream, Weights weights, Builder& builder) {
  refuse_other_kinds(stream);
  for (size_t i = 0; i < weights.size(); ++i) {
    require(stream.remaining() > 0, "the file holds ", i, " tensors but the graph has ",
            weights.size(), "; it is truncated, or ", kOtherModel);
    try {
      read_weight(stream, weights[i], builder);
    } catch (Error& error) {
      error.add_context(cat("tensor '", from_abi(weights[i].name), "'"));
      throw;
    }
  }
  require(stream.remaining() == 0, stream.remaining(), " bytes follow the graph's ", weights.size(),
          " tensors; ", kOtherModel);
}

void read_file(const fs::path& path, Weights weights, Builder& builder) {
  try {
    Stream stream = Stream::open(path);
    read_all(stream, weights, builder);
  } catch (Error& error) {
    error.add_context(cat("weights file ", path.native()));
    throw;
  }
}

// A name may lead into a subfolder, but never out of the model's folder.
bool stays_inside(std::string_view name) {
  const fs::path path(name);
  return !name.empty() && name.find('\0') == name.npos && !path.has_root_path() &&
         std::ranges::find(path, "..") == path.end();
}

void read_one_file_each(const fs::path& folder, Weights weights, Builder& builder) {
  for (const oar_paddle_weight& weight : weights) {
    const std::string_view name = from_abi(weight.name);
    require(stays_inside(name), "the variable '", name,
            "' names a file outside the model's folder");
    read_file(folder / name, {&weight, 1}, builder);
  }
}

void only_declare(Weights weights, Builder& builder) {
  for (const oar_paddle_weight& weight : weights) {
    builder.set_parameter(from_abi(weight.name),
                          {paddle::dense_tensor_type(builder, weight.declared_type, 0)});
  }
}

void note_optimizer_state(Weights weights, Builder& builder) {
  std::vector<Attr> names;
  for (const oar_paddle_weight& weight : weights) {
    if (weight.is_optimizer_state) names.push_back(builder.attr(from_abi(weight.name)));
  }
  if (!names.empty()) builder.set_program_attr(OAR_PADDLE_OPTIMIZER_STATE, names);
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

void read_beside(const fs::path& graph, Weights weights, Builder& builder) {
  const fs::path folder = graph.parent_path(), usual = combined_path_for(graph);
  if (is_present(usual)) return read_file(usual, weights, builder);
  // Paddle 1.x left the name to the user, who mostly chose one of these.
  for (const char* name : {"__params__", "params", "__variables__"}) {
    if (is_present(folder / name)) return read_file(folder / name, weights, builder);
  }
  const bool has_one_file_each = std::ranges::any_of(weights, [&](const oar_paddle_weight& weight) {
    return stays_inside(from_abi(weight.name)) && is_present(folder / from_abi(weight.name));
  });
  if (has_one_file_each) return read_one_file_each(folder, weights, builder);
  // A training checkpoint's values are pickles, which `oarlock.static.load` reads.
  if (is_present(fs::path(graph).replace_extension(".pdparams")))
    return only_declare(weights, builder);
  raise(OAR_ERROR_NOT_FOUND, cat("the weights are missing: there is neither ", usual.native(),
                                 " nor a file for each variable"));
}

}  // namespace

std::string combined_path_for(const std::string& graph_path) {
  fs::path path(graph_path);
  return path.filename() == "__model__" ? path.replace_filename("__params__")
                                        : path.replace_extension(".pdiparams");
}

void read_weights(const oar_source& source, Weights unsorted, Builder& builder) {
  std::vector<oar_paddle_weight> weights(unsorted.begin(), unsorted.end());
  const auto name_of = [](const oar_paddle_weight& weight) { return from_abi(weight.name); };
  std::ranges::stable_sort(weights, {}, name_of);
  const auto repeats = std::ranges::unique(weights, {}, name_of);
  weights.erase(repeats.begin(), repeats.end());

  note_optimizer_state(weights, builder);

  std::error_code ignored;
  if (OAR_HAS_FIELD(oar_source, &source, graph_only) && source.graph_only) {
    only_declare(weights, builder);
  } else if (source.weights_path && fs::is_directory(source.weights_path, ignored)) {
    read_one_file_each(source.weights_path, weights, builder);
  } else if (source.weights_path) {
    read_file(source.weights_path, weights, builder);
  } else if (source.weights_bytes.size > 0) {
    try {
      Stream stream = Stream::over(from_abi(source.weights_bytes));
      read_all(stream, weights, builder);
    } catch (Error& error) {
      error.add_context("weights");
      throw;
    }
  } else {
    require(source.path, "the graph has ", weights.size(), " weights, but none were given with it");
    read_beside(source.path, weights, builder);
  }
}

Variable parse_stream(std::string_view bytes) {
  Stream stream = Stream::over(bytes);
  refuse_other_kinds(stream);
  std::vector<Variable> tensors;
  while (stream.remaining() > 0) {
    const RecordHeader header = read_header(stream);
    stream.expect(header.element_bytes());
    tensors.push_back(Variable::allocate(header.dtype, header.dims));
    read_elements(stream, header, tensors.back().tensor().data<char>());
  }
  return Variable::list(tensors);
}

}  // namespace oarlock::pdiparams
