#include "oarlock/codegen.hpp"

#include "api/bridge.hpp"
#include "api/fork_delay.hpp"
#include "api/generated_folder.hpp"
#include "oarlock/generate_cpp.h"
#include "oarlock/sdk/user_files.hpp"
#include "plugin/loader.hpp"
#include "plugin/registry.hpp"

namespace oarlock {
namespace {

namespace fs = std::filesystem;

struct Request : oar_generate_request {
  api::GeneratedFolder& folder;
};

oar_error* write(const oar_generate_request* request, oar_string path, oar_string contents) {
  return ir::guard([&] {
    static_cast<const Request*>(request)->folder.write(from_abi(path), from_abi(contents));
  });
}

const oar_generate_cpp& find_generator() {
  plugin::load_default_plugins();
  const void* table =
      plugin::find_interface("builtin", OAR_GENERATE_CPP_INTERFACE, OAR_GENERATE_CPP_MAJOR);
  if (!table)
    ir::unsupported("the plugin codegen is not loaded", plugin::note_on_skipped_plugins());
  return *static_cast<const oar_generate_cpp*>(table);
}

void generate(const ir::Program& program, const fs::path& path, const CodegenOptions& options) {
  std::vector<oar_setting> settings;
  for (const auto& [key, value] : options.options) settings.push_back({to_abi(key), to_abi(value)});
  std::vector<oar_input_shape> shapes;
  for (const auto& [name, all] : options.shapes) {
    for (const Shape& shape : all) shapes.push_back({to_abi(name), to_abi(Ints(shape))});
  }
  std::vector<ir::Variable> variables;
  std::vector<oar_input_sample> samples;
  for (const auto& [name, tensor] : options.samples) {
    samples.push_back({to_abi(name), variables.emplace_back(api::to_variable(tensor)).abi()});
  }
  const oar_compile_request model{sizeof model,    &program,        options.device.c_str(),
                                  settings.data(), settings.size(), shapes.data(),
                                  shapes.size()};
  api::GeneratedFolder folder(expand_home(path));
  const Request request{{sizeof(oar_generate_request), &model, to_abi(options.name), samples.data(),
                         samples.size(), write},
                        folder};
  ir::check(find_generator().generate(&request));
  folder.commit();
}

}  // namespace

void codegen(const Program& program, const fs::path& folder, const CodegenOptions& options) {
  const api::ForkDelay delay;
  api::translate_errors([&] { generate(*api::copy_of(program), folder, options); });
}

std::string model_name(const fs::path& model) {
  std::error_code ignored;
  fs::path path = fs::absolute(model, ignored).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  if (fs::is_directory(path, ignored)) return path.filename();
  const std::string stem = path.stem();
  const bool says_nothing = stem == "inference" || stem == "model" || stem == "__model__";
  return says_nothing ? path.parent_path().filename().string() : stem;
}

}  // namespace oarlock
