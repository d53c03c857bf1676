#include "standalone/npy.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace npy {
namespace {

constexpr char kMagic[] = "\x93NUMPY";
constexpr size_t kMagicBytes = sizeof kMagic - 1;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

void require(bool condition, const std::string& path, const char* cause) {
  if (!condition) throw std::runtime_error(path + ": " + (cause ? cause : std::strerror(errno)));
}

std::string shape_text(const Array& array) {
  std::string text = "(";
  for (const int64_t size : array.dims) text += std::to_string(size) + ", ";
  return text + ")";
}

// The header is a Python dict. Gives the text between two characters after a key; empty if absent.
std::string value_of(const std::string& header, const char* key, char opening, char closing) {
  const size_t start = header.find(opening, header.find(':', header.find(key)));
  return start == header.npos
             ? ""
             : header.substr(start + 1, header.find(closing, start + 1) - start - 1);
}

// Grows only as the data arrives, so a corrupt size cannot ask for much memory.
std::vector<char> read_up_to(std::FILE* file, size_t limit) {
  constexpr size_t kChunk = 1 << 17;
  std::vector<char> bytes;
  for (size_t got = kChunk; got == kChunk && bytes.size() < limit;) {
    const size_t size = bytes.size();
    bytes.resize(size + std::min(kChunk, limit - size));
    got = std::fread(bytes.data() + size, 1, bytes.size() - size, file);
    bytes.resize(size + got);
  }
  return bytes;
}

}  // namespace

std::string describe(const Array& array) { return array.dtype + shape_text(array); }

Array read(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  require(file != nullptr, path, nullptr);
  const std::vector<char> start = read_up_to(file.get(), kMagicBytes + 2);
  require(start.size() == kMagicBytes + 2 && std::memcmp(start.data(), kMagic, kMagicBytes) == 0,
          path, "it is not a .npy file");
  uint32_t length = 0;
  require(std::fread(&length, start[kMagicBytes] == 1 ? 2 : 4, 1, file.get()) == 1, path,
          "it is truncated");
  const std::vector<char> text = read_up_to(file.get(), length);
  const std::string header(text.begin(), text.end());
  const std::string dtype = value_of(header, "descr", '\'', '\'');
  require(dtype.size() >= 3 && dtype[0] != '>' && header.find("True") == header.npos, path,
          "it must hold little-endian numbers in C's order");

  Array array{dtype.substr(1)};
  size_t bytes = std::strtoul(dtype.c_str() + 2, nullptr, 10);
  const std::string shape = value_of(header, "shape", '(', ')');
  for (const char* next = shape.c_str(); *(next += std::strspn(next, ", ")) != 0;) {
    char* end = nullptr;
    const int64_t size = array.dims.emplace_back(std::strtoll(next, &end, 10));
    require(end != next && size >= 0 && !__builtin_mul_overflow(bytes, size, &bytes), path,
            "its shape is corrupt");
    next = end;
  }
  array.bytes = read_up_to(file.get(), bytes);
  require(array.bytes.size() == bytes, path, "it is truncated");
  return array;
}

void write(const std::string& path, const Array& array) {
  std::string header = "{'descr': '<" + array.dtype +
                       "', 'fortran_order': False, 'shape': " + shape_text(array) + "}";
  // The elements start on a multiple of 64 bytes.
  header.append(63 - (kMagicBytes + 4 + header.size()) % 64, ' ') += '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(header.size()),
                                     static_cast<char>(header.size() >> 8)};
  header = std::string(kMagic).append(version_and_length, sizeof version_and_length) + header;

  const std::string unfinished = path + ".unfinished";
  File file(std::fopen(unfinished.c_str(), "wb"));
  require(file != nullptr, path, nullptr);
  const auto put = [&](const auto& bytes) {
    return bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file.get()) == 1;
  };
  const bool is_written = put(header) && put(array.bytes) && std::fclose(file.release()) == 0 &&
                          std::rename(unfinished.c_str(), path.c_str()) == 0;
  if (is_written) return;
  const char* cause = std::strerror(errno);
  std::remove(unfinished.c_str());
  require(false, path, cause);
}

}  // namespace npy
