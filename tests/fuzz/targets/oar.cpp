// .oar files. Most mutations change the graph, and then repair the header and the padding.
#include <zlib.h>

#include <cstring>

#include "harness.hpp"
#include "models.hpp"
#include "mutators.hpp"

namespace oarlock::fuzz {
namespace {

struct Header {
  char magic[8];
  uint32_t version;
  uint32_t checksum;
  uint64_t graph_size;
  uint64_t file_size;
};

size_t padded(size_t offset) { return (offset + 63) / 64 * 64; }

std::string leb128(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes += static_cast<char>(number);
}

std::string mutate_graph(std::string graph, Random& random) {
  if (graph.empty() || random.one_in(3)) return mutate_bytes(std::move(graph));
  // Names fill much of a graph. Counts, indices and sizes are the small bytes between them.
  size_t at = random.below(graph.size());
  for (int tries = 0; tries < 8 && graph[at] >= '.'; ++tries) at = random.below(graph.size());
  const int64_t number =
      random.one_in(2) ? edge_integer(random, graph[at]) : static_cast<int64_t>(random.below(40));
  if (random.one_in(4) && at + sizeof number <= graph.size()) {
    std::memcpy(&graph[at], &number, sizeof number);
    return graph;
  }
  return graph.replace(at, 1, leb128(number));
}

}  // namespace

void test(std::string_view input) {
  exercise(load_program(as_bytes(input)), input, {".oar", ".oir"});
}

std::string mutate(std::string input, std::string_view /*other*/, Random& random) {
  Header header{};
  std::memcpy(&header, input.data(), std::min(input.size(), sizeof header));
  if (input.size() < sizeof header || header.graph_size > input.size() - sizeof header ||
      random.one_in(50)) {
    return mutate_bytes(std::move(input));
  }
  std::string body = input.substr(sizeof header, header.graph_size);
  const bool has_tensors = input.size() > sizeof header + header.graph_size;
  std::string tensors = input.substr(std::min(padded(sizeof header + body.size()), input.size()));
  if (!tensors.empty() && random.one_in(6)) {
    const size_t size = tensors.size();
    (tensors = mutate_bytes(tensors)).resize(size);
  } else {
    body = mutate_graph(std::move(body), random);
  }
  header.graph_size = body.size();
  if (has_tensors) body.resize(padded(sizeof header + body.size()) - sizeof header);
  body += tensors;
  header.file_size = sizeof header + body.size();
  header.checksum = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + body;
}

}  // namespace oarlock::fuzz
