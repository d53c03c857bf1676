// The command's .npy and .npz files, read and then run through a model that takes their dtype.
#include <fstream>
#include <map>

#include "cli/array_files.hpp"
#include "cli/little_endian.hpp"
#include "cli/npy.hpp"
#include "cli/zip.hpp"
#include "harness.hpp"
#include "mutators.hpp"
#include "oarlock/sdk/text.hpp"

namespace oarlock::fuzz {
namespace {

constexpr uint64_t kMostBytes = 4096;

const Session& session_for(const Tensor& tensor) {
  static std::map<std::string, Session> sessions;
  const std::string type = cat(tensor.dtype(), AsShape{Shape(tensor.ndim(), -1)});
  if (!sessions.contains(type)) {
    const std::string text = cat("%x = builtin.input {name = \"x\"} : ", type,
                                 "\n%y = tensor.equal(%x, %x)\nbuiltin.output(%y) {name = \"y\"}\n"
                                 "builtin.output(%x) {name = \"same\"}\n");
    sessions.emplace(type, Session(load_program(as_bytes(text)), {.threads = 1}));
  }
  return sessions.at(type);
}

void run_and_write(const std::string& name, const Tensor& tensor) {
  const std::string written = cli::format_npy(tensor);
  const auto read_again = [&] {
    const auto members = cli::parse_zip(cli::format_zip({{name, written}}));
    if (cli::format_npy(cli::parse_npy(members.at(0).contents)) != written)
      report("an array changed when it was written and read");
  };
  if (!attempt(read_again)) report("what was written cannot be read");
  attempt([&] {
    for (const auto& output : session_for(tensor).run(std::vector{tensor}))
      cli::format_npy(output.second);
  });
}

std::string with_header(std::string_view header, std::string_view data, Random& random) {
  const size_t major = 1 + random.below(3);
  std::string bytes(cli::kNpyMagic);
  cli::append_number(bytes, major, 2);
  cli::append_number(bytes, header.size(), major == 1 ? 2 : 4);
  return cat(bytes, header, data);
}

// With as many bytes as its shape needs, if that is few.
std::string made_up_npy(std::string data, Random& random) {
  constexpr std::string_view kOrders = "<>|=", kKinds = "biufcV";
  uint64_t size = uint64_t{1} << random.below(5);
  std::string header =
      cat("{'descr': '", random.pick(kOrders), random.pick(kKinds), size,
          "', 'fortran_order': ", random.one_in(2) ? "True" : "False", ", 'shape': (");
  for (size_t rank = random.below(random.one_in(4) ? 15 : 4); rank > 0; --rank) {
    const int64_t dim = random.one_in(4) ? edge_integer(random, 1) : 1 + random.one_in(2);
    header += cat(dim, ", ");
    size *= static_cast<uint64_t>(dim);
  }
  data.resize(std::min(size, kMostBytes), '\2');
  return with_header(header + "), }\n", data, random);
}

std::string mutate_npy(std::string bytes, Random& random) {
  const size_t start = bytes.find('{'), end = bytes.find('\n', start);
  if (end == bytes.npos || random.one_in(3)) return mutate_bytes(std::move(bytes));
  const std::string data = bytes.substr(end + 1);
  if (random.one_in(2)) return made_up_npy(data, random);
  return with_header(mutate_bytes(bytes.substr(start, end - start)) + '\n', data, random);
}

}  // namespace

void test(std::string_view input) {
  const std::string path = scratch_folder() / "arrays";
  std::ofstream(path, std::ios::binary) << input;
  if (!input.starts_with(cli::kZipMagic)) return run_and_write("x", cli::read_array(path));
  for (const auto& [name, tensor] : cli::read_arrays(path)) run_and_write(name, tensor);
}

std::string mutate(std::string input, std::string_view /*other*/, Random& random) {
  if (!input.starts_with(cli::kZipMagic)) return mutate_npy(std::move(input), random);
  std::vector<cli::ZipMember> members;
  try {
    if (random.one_in(3)) members = cli::parse_zip(input);
  } catch (const std::exception&) {
    // It has lost its structure.
  }
  if (members.empty()) return mutate_bytes(std::move(input));
  std::string& contents = random.pick(members).contents;
  contents = mutate_npy(std::move(contents), random);
  return cli::format_zip(members);
}

}  // namespace oarlock::fuzz
