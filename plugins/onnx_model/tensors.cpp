#include "tensors.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

#include "oarlock/onnx/dtypes.hpp"
#include "oarlock/sdk/user_files.hpp"

namespace oarlock::onnx_model {
namespace {

using namespace sdk;
namespace fs = std::filesystem;

// Tensors may share data, but each gets a copy.
constexpr uint64_t kMaxRereads = 16, kSmallFileBytes = 16 << 20;

std::optional<std::string_view> setting(const wire::Tensor& stored, std::string_view key) {
  for (const wire::Tensor::Setting& entry : stored.external()) {
    if (entry.key() == key) return entry.value();
  }
  return std::nullopt;
}

uint64_t number_setting(const wire::Tensor& stored, std::string_view key, uint64_t fallback) {
  const auto text = setting(stored, key);
  if (!text) return fallback;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text->begin(), text->end(), number);
  require(error == std::errc() && end == text->end(), "its ", key, " '", *text, "' is no number");
  return number;
}

bool is_inside(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

// A link may also lead to where the model's own link leads, as in the caches of model hubs.
fs::path external_file(std::string_view location, const fs::path& model) {
  const fs::path relative(location);
  require(!location.empty() && location.find('\0') == location.npos && relative.is_relative() &&
              std::ranges::count(relative, fs::path("..")) == 0,
          "its data is at '", location, "', outside the model's folder");
  const fs::path folder = fs::absolute(model).parent_path();
  std::error_code error;
  fs::path file = fs::canonical(folder / relative, error);
  if (error) raise(OAR_ERROR_NOT_FOUND, cat("its data file '", location, "': ", error.message()));
  require(is_inside(file, fs::canonical(folder)) ||
              file.parent_path() == fs::canonical(model).parent_path(),
          "its data file '", location, "' is a link that leaves the model's folder");
  require(fs::is_regular_file(file), "its data file '", location, "' is not a regular file");
  return file;
}

[[noreturn]] void refuse_short_file(const fs::path& file, std::string_view location) {
  std::string head(512, '\0');
  head.resize(std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head)).gcount());
  const char* mistake = download_mistake(head);
  fail("its data file '", location, "' is cut short", mistake ? cat(": ", mistake) : "");
}

Variable read_external(const wire::Tensor& stored, DataFiles& files, DType dtype, const Dims& dims,
                       uint64_t bytes) {
  require(files.model_path, "its data is in another file, so the model must be loaded by its path");
  const std::string_view location = setting(stored, "location").value_or("");
  const fs::path file = external_file(location, files.model_path);
  const uint64_t offset = number_setting(stored, "offset", 0), size = fs::file_size(file);
  const uint64_t length = number_setting(stored, "length", bytes);
  require(length == bytes, "its data has ", length, " bytes, but its shape needs ", bytes);
  if (offset > size || bytes > size - offset) refuse_short_file(file, location);
  require((files.bytes_read[file] += bytes) / kMaxRereads <= std::max(size, kSmallFileBytes),
          "its data file '", location, "' is read more than the limit of ", kMaxRereads, " times");
  Variable variable = Variable::allocate(dtype, dims);
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset));
  if (!stream.read(variable.tensor().data<char>(), static_cast<std::streamsize>(bytes))) {
    raise(OAR_ERROR_IO, cat("its data file '", location, "' cannot be read"));
  }
  return variable;
}

// An entry holds one element in its low bytes, or half of a complex one.
template <class T>
Variable read_entries(const google::protobuf::RepeatedField<T>& entries, DType dtype,
                      const Dims& dims, uint64_t bytes) {
  const size_t width = std::min(size_of(dtype), sizeof(T));
  require(entries.size() * width == bytes, "it has ", entries.size(), " values, but its shape is ",
          AsShape{dims});
  if (width == sizeof(T)) return Variable::copy_of(dtype, dims, entries.data());
  Variable variable = Variable::allocate(dtype, dims);
  char* next = variable.tensor().data<char>();
  for (const T& entry : entries)
    next = std::copy_n(reinterpret_cast<const char*>(&entry), width, next);
  return variable;
}

Variable read_elements(const wire::Tensor& stored, DataFiles& files) {
  const DType dtype = onnx::dtype_of_element_type(stored.element_type());
  const Dims dims(Ints(stored.dims().data(), stored.dims_size()));
  require(std::ranges::all_of(dims, [](int64_t dim) { return dim >= 0; }), "its shape ", Ints(dims),
          " has a negative dimension");
  uint64_t bytes = 0;
  require(!__builtin_mul_overflow(element_count(dims), size_of(dtype), &bytes), "it is too large");
  if (stored.is_external()) return read_external(stored, files, dtype, dims, bytes);
  if (!stored.raw().empty()) {
    require(stored.raw().size() == bytes, "it has ", stored.raw().size(),
            " bytes, but its shape needs ", bytes);
    return Variable::copy_of(dtype, dims, stored.raw().data());
  }
  switch (dtype) {
    case DType::kF32:
    case DType::kC64:
      return read_entries(stored.floats(), dtype, dims, bytes);
    case DType::kF64:
    case DType::kC128:
      return read_entries(stored.doubles(), dtype, dims, bytes);
    case DType::kI64:
      return read_entries(stored.longs(), dtype, dims, bytes);
    case DType::kU32:
    case DType::kU64:
      return read_entries(stored.unsigned_longs(), dtype, dims, bytes);
    default:
      return read_entries(stored.words(), dtype, dims, bytes);
  }
}

}  // namespace

Variable read_tensor(const wire::Tensor& stored, DataFiles& files) {
  try {
    Variable variable = read_elements(stored, files);
    if (const Tensor tensor = variable.tensor(); tensor.dtype() == DType::kBool) {
      for (uint8_t& byte : std::span(tensor.data<uint8_t>(), tensor.bytes())) byte = byte != 0;
    }
    return variable;
  } catch (Error& error) {
    error.add_context(cat("tensor '", stored.name(), "'"));
    throw;
  }
}

}  // namespace oarlock::onnx_model
