#include "array_files.hpp"

#include <strings.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "little_endian.hpp"
#include "npy.hpp"
#include "oarlock/sdk/text.hpp"
#include "oarlock/sdk/user_files.hpp"
#include "zip.hpp"

namespace oarlock::cli {
namespace {

constexpr std::string_view kNpy = ".npy";

bool is_numpys(std::string_view bytes) {
  return bytes.starts_with(kZipMagic) || bytes.starts_with(kNpyMagic);
}

// Reads to the end without asking for a size, so that pipes work too. Of another kind of file it
// reads only the start.
std::string read_bytes(const std::string& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(expand_home(path).c_str(), "rb"),
                                                   std::fclose);
  std::string bytes;
  char block[1 << 16];
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    bytes.append(block, std::fread(block, 1, sizeof block, file.get()));
    if (!is_numpys(bytes)) break;
  }
  if (!file || std::ferror(file.get())) throw Error(ErrorCode::kIo, std::strerror(errno));
  // A .npz file is an archive, and an array's bytes can look like one.
  if (const char* mistake = download_mistake(bytes); mistake && !is_numpys(bytes)) reject(mistake);
  return bytes;
}

template <class Function>
auto naming(const std::string& name, Function function) {
  try {
    return function();
  } catch (const Error& error) {
    throw Error(error.code(), cat(name, ": ", error.what()));
  }
}

}  // namespace

Tensor read_array(const std::string& path) {
  return naming(path, [&] {
    std::string bytes = read_bytes(path);
    if (bytes.starts_with(kZipMagic)) reject("it is a .npz archive, which --inputs takes");
    return parse_npy(std::move(bytes));
  });
}

NamedTensors read_arrays(const std::string& path) {
  return naming(path, [&] {
    const std::string bytes = read_bytes(path);
    if (bytes.starts_with(kNpyMagic)) reject("it is a .npy file, which --input takes");
    NamedTensors tensors;
    for (ZipMember& member : parse_zip(bytes)) {
      Tensor tensor = naming(member.name, [&] { return parse_npy(std::move(member.contents)); });
      if (member.name.ends_with(kNpy)) member.name.resize(member.name.size() - kNpy.size());
      tensors.emplace_back(member.name, std::move(tensor));
    }
    return tensors;
  });
}

void write_arrays(const std::string& path, const NamedTensors& tensors) {
  if (strcasecmp(std::filesystem::path(path).extension().c_str(), ".npy") == 0) {
    if (tensors.size() == 1) return write_file(path, format_npy(tensors[0].second));
    reject(cat(path, ": a .npy file holds one array and there are ", tensors.size(),
               "; name a .npz file"));
  }
  std::vector<ZipMember> members;
  for (const auto& [name, tensor] : tensors)
    members.push_back({cat(name, kNpy), format_npy(tensor)});
  write_file(path, format_zip(members));
}

}  // namespace oarlock::cli
