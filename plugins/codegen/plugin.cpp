// Writes a compiled program as a standalone C++ project.
#include "project.hpp"
#include "region_shapes.hpp"
#include "tensor_emitters.hpp"

namespace oarlock::codegen {
namespace {

constexpr oar_generate_cpp kGenerator{sizeof kGenerator, [](const oar_generate_request* request) {
                                        return sdk::guard([&] { generate_project(*request); });
                                      }};

}  // namespace
}  // namespace oarlock::codegen

OARLOCK_PLUGIN("codegen", "0.1.0", registrar) {
  using namespace oarlock;
  registrar.add_interface("builtin", OAR_GENERATE_CPP_INTERFACE, OAR_GENERATE_CPP_MAJOR,
                          &codegen::kGenerator);
  registrar.add_pass({.name = codegen::kRegionShapesPass,
                      .doc = "Fixes the shapes that loops keep and that branches agree on.",
                      .order = 150,  // Just after the first simplification.
                      .flags = OAR_PASS_OPT_IN,
                      .run = codegen::fix_region_shapes});
  sdk::add_emit_cpp<codegen::emit_tensor_op>(registrar, "tensor");
  sdk::add_emit_cpp<codegen::emit_builtin_op>(registrar, "builtin");
}
