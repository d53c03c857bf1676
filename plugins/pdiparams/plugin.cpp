#include "record.hpp"
#include "weights_file.hpp"

namespace oarlock::pdiparams {
namespace {

using namespace sdk;

constexpr oar_paddle_weights kInterface = {
    .struct_size = sizeof(oar_paddle_weights),
    .read =
        [](const oar_source* source, const oar_paddle_weight* weights, size_t count,
           oar_builder* abi) {
          return guard([&] {
            Builder builder(abi);
            read_weights(*source, {weights, count}, builder);
          });
        },
    .write =
        [](const oar_program* program, oar_sink* abi) {
          return guard([&] {
            Sink sink(abi);
            write_weights(program, sink);
          });
        },
    .parse_stream =
        [](oar_string bytes, oar_variable** out) {
          return guard([&] { *out = parse_stream(from_abi(bytes)).release(); });
        },
    .format_record =
        [](const oar_tensor* tensor, oar_variable** out) {
          return guard([&] { *out = format_record(tensor).release(); });
        }};

int32_t probe(std::string_view head) noexcept {
  if (!head.starts_with('\0')) return 0;
  try {
    Stream stream = Stream::over(head);
    read_header(stream);
    return 90;
  } catch (...) {
    return 0;
  }
}

}  // namespace
}  // namespace oarlock::pdiparams

OARLOCK_PLUGIN("pdiparams", "1.0", registrar) {
  using namespace oarlock;
  registrar.add_interface("paddle", OAR_PADDLE_WEIGHTS_INTERFACE, OAR_PADDLE_WEIGHTS_MAJOR,
                          &pdiparams::kInterface);
  // Weights are no model on their own: the format is there to say so.
  registrar.add_format({.name = "pdiparams",
                        .doc = "Paddle's weights, which are loaded with their graph.",
                        .probe = pdiparams::probe,
                        .read = [](const oar_source&, sdk::Builder&) {
                          sdk::fail("it holds weights, not a graph; give the model's .json or ",
                                    ".pdmodel file, or check whether the two are swapped");
                        }});
}
