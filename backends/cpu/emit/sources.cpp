// Finds the files that a driver needs by following their includes.
#include <set>

#include "emit/emit.hpp"

namespace oarlock {

// See cmake/EmbedFiles.cmake.
std::string_view embedded_file(std::string_view path);

namespace cpu {
namespace {

// Code that a header declares is in the .cpp file of its name, and in these.
constexpr std::pair<std::string_view, std::string_view> kOtherSources[] = {
    {"conv/chain.hpp", "conv/chain_planner.cpp"},
    {"conv/layer.hpp", "conv/direct_layer.cpp"},
    {"micro/gemm_panels.hpp", "micro/gemm_pack.cpp"},
};

void gather(std::string_view path, std::set<std::string>& found) {
  const std::string_view text = embedded_file(path);
  if (!text.data() || !found.emplace(path).second) return;
  constexpr std::string_view kInclude = "#include \"";
  for (size_t at = 0; (at = text.find(kInclude, at)) != text.npos;) {
    at += kInclude.size();
    gather(text.substr(at, text.find('"', at) - at), found);
  }
  if (path.ends_with(".hpp")) gather(cat(path.substr(0, path.size() - 3), "cpp"), found);
  for (const auto& [header, source] : kOtherSources) {
    if (header == path) gather(source, found);
  }
}

}  // namespace

void add_sources(sdk::EmitQuery& query, std::string_view path) {
  std::set<std::string> files{"GeneratedProject.cmake", "InstructionSets.cmake"};
  gather(path, files);
  query.add_line(OAR_EMIT_CMAKE, "include(kernels/cpu/GeneratedProject.cmake)");
  for (const std::string& file : files) {
    query.add_file("cpu/" + file, embedded_file(file));
    if (!file.ends_with(".cpp")) continue;
    file.starts_with("micro/") ? query.add_line(OAR_EMIT_CMAKE, cat("add_microkernel(", file, ")"))
                               : query.add_line(OAR_EMIT_SOURCE, "cpu/" + file);
  }
}

void include(sdk::EmitQuery& query, std::string_view header) {
  add_sources(query, header);
  query.add_line(OAR_EMIT_INCLUDE, cat("cpu/", header));
}

void call_driver(sdk::EmitQuery& query, std::string_view name, std::string_view description,
                 size_t operand_count, bool packs_weights) {
  include(query, cat("drivers/", name, ".hpp"));
  if (packs_weights) query.add_line(OAR_EMIT_MEMBER, "cpu::conv::WeightPool weight_pool;");
  query.call_kernel(cat("make_kernel(cpu::", description, packs_weights ? ", weight_pool)" : ")"),
                    operand_count);
}

}  // namespace cpu
}  // namespace oarlock
