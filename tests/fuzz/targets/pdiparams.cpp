// An input is a graph's size in two bytes, the graph, and its weights. Only the weights change.
#include <algorithm>
#include <cstring>
#include <fstream>

#include "harness.hpp"
#include "models.hpp"
#include "mutators.hpp"
#include "oarlock/static_io.hpp"

namespace oarlock::fuzz {
namespace {

constexpr int64_t kMostElements = 256;
constexpr size_t kLodCountOffset = 4;

size_t start_of_weights(std::string_view input) {
  uint16_t graph_size = 0;
  if (input.size() < sizeof graph_size) return input.size();
  std::memcpy(&graph_size, input.data(), sizeof graph_size);
  return std::min(sizeof graph_size + graph_size, input.size());
}

std::string bytes_of(int64_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// Of another dtype or shape, or with an extreme element.
Tensor changed(const Tensor& tensor, Random& random) {
  const DType dtype = random.one_in(3) ? random.pick(kDTypes).dtype : tensor.dtype();
  Shape shape = tensor.shape();
  if (random.one_in(4)) shape.insert(shape.begin() + std::ssize(shape) / 2, 1);
  if (!shape.empty() && random.one_in(3)) {
    int64_t& size = random.pick(shape);
    size = edge_integer(random, size);
  }
  if (!shape.empty() && random.one_in(6)) shape.pop_back();
  const Tensor result = Tensor::empty(dtype, shape);
  if (result.size() > kMostElements) return tensor;
  std::string bytes(tensor.data<char>(), tensor.bytes());
  bytes.resize(result.bytes());
  bytes.insert(random.below(result.size()) * size_of(dtype), bytes_of(edge_integer(random, 1)));
  std::copy_n(bytes.data(), result.bytes(), result.data<char>());
  return result;
}

void add_lod(std::string& record, Random& random) {
  const auto levels = static_cast<int64_t>(random.below(18));
  std::string lod = bytes_of(levels);
  for (int64_t level = 0; level < levels; ++level) {
    const auto count = static_cast<int64_t>(random.below(4));
    lod += bytes_of(8 * count);
    for (int64_t i = 0; i < count; ++i) lod += bytes_of(edge_integer(random, i));
  }
  record.replace(kLodCountOffset, sizeof levels, lod);
}

std::string mutate_records(std::string_view weights, Random& random) {
  const std::vector<Tensor> tensors = read_tensor_stream(weights);
  const size_t chosen = random.below(tensors.size());
  std::string stream;
  for (size_t i = 0; i < tensors.size(); ++i) {
    std::string record =
        write_tensor_stream({i == chosen ? changed(tensors[i], random) : tensors[i]});
    if (i == chosen && random.one_in(4)) add_lod(record, random);
    stream += record;
  }
  return stream;
}

Program load_from_files(std::string_view graph, std::string_view weights) {
  std::ofstream(scratch_folder() / "given.graph", std::ios::binary) << graph;
  std::ofstream(scratch_folder() / "given.pdiparams", std::ios::binary) << weights;
  return load_program(scratch_folder() / "given.graph");
}

}  // namespace

void test(std::string_view input) {
  if (input.size() < sizeof(uint16_t)) return;
  const std::string_view weights = input.substr(start_of_weights(input));
  const std::string_view graph = input.substr(0, start_of_weights(input)).substr(sizeof(uint16_t));
  attempt([&] {
    const std::string written = write_tensor_stream(read_tensor_stream(weights));
    if (!written.empty() && write_tensor_stream(read_tensor_stream(written)) != written)
      report("the tensors changed when they were written and read");
  });
  const bool from_files = std::hash<std::string_view>()(weights) % 8 == 0;
  exercise(from_files ? load_from_files(graph, weights)
                      : load_program(as_bytes(graph), as_bytes(weights)),
           input, {".pdmodel", ".json"});
}

std::string mutate(std::string input, std::string_view /*other*/, Random& random) {
  const size_t start = start_of_weights(input);
  std::string weights = input.substr(start);
  input.resize(start);
  try {
    if (random.one_in(2)) return input + mutate_records(weights, random);
  } catch (const std::exception&) {
    // They have lost their structure.
  }
  return input + mutate_bytes(std::move(weights));
}

}  // namespace oarlock::fuzz
