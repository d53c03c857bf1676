// A file format for chains of elementwise operators. A file holds the format's name, the length of
// the input, and then the operators. example.@NAME@ is one.
#include "oarlock/sdk/plugin.hpp"

#include <sstream>

using namespace oarlock;
using namespace oarlock::sdk;

namespace {

constexpr std::string_view kMagic = "@NAME@ model\n";

// How sure it is, from 0 to 100, that a file with these first bytes is its own.
int32_t probe(std::string_view head) noexcept { return head.starts_with(kMagic) ? 100 : 0; }

// The host puts the file's name before an error.
void read_chain(const oar_source& source, Builder& b) {
  const std::string_view bytes = from_abi(source.bytes);
  require(bytes.starts_with(kMagic), "its first line is not '@NAME@ model'");
  std::istringstream words{std::string(bytes.substr(kMagic.size()))};
  int64_t length = 0;
  require(words >> length && length >= 0, "its second line is not the length of the input");

  const Type type = b.tensor_type(DType::kF32, {length});
  Value value = b.create_typed("builtin.input", {}, {{"name", "x"}}, {type}).result();
  for (std::string name; words >> name;) value = b(name, {value});
  b.create("builtin.output", {value}, {{"name", "y"}});
}

void write_chain(Program program, Sink& sink) {
  const Op input = program.body().first();
  require(input.is("builtin.input") && input.result().dtype() == DType::kF32 &&
              input.result().rank() == 1 && input.result().dim(0) != kUnknownDim,
          "the program must start with an f32 vector of known length");
  std::string text = cat(kMagic, input.result().dim(0), "\n");
  for (Op op = input.next(); op; op = op.next()) {
    const bool is_output = op.is("builtin.output");
    require(op.operands().size() == 1 && op.operand(0) == op.previous().result() &&
                (is_output || op.attrs().empty()),
            op.name(), " is not a link of a chain");
    if (!is_output) text += cat(op.name(), "\n");
  }
  sink.append(sink.path(), text);
}

}  // namespace

OARLOCK_PLUGIN("@NAME@", "0.1.0", registrar) {
  registrar.require("dialect:tensor");
  registrar.add_format({.name = "@NAME@",
                        .doc = "Chains of elementwise operators.",
                        .suffixes = ".@NAME@",
                        .probe = probe,
                        .read = read_chain,
                        .write = write_chain});
}
