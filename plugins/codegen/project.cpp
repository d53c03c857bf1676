#include "project.hpp"

#include <algorithm>

#include "text.hpp"
#include "variant_code.hpp"

namespace oarlock::codegen {
namespace {

using Fields = std::map<std::string_view, std::string>;

// What every project holds in kernels/. The SDK's headers are the vocabulary of kernels.
constexpr const char* kCommonFiles[] = {"standalone/runtime.hpp", "standalone/runtime.cpp",
                                        "standalone/npy.hpp",     "standalone/npy.cpp",
                                        "oarlock/backend.h",      "oarlock/base.h",
                                        "oarlock/dialect.h",      "oarlock/format.h",
                                        "oarlock/ir.h",           "oarlock/plugin.h",
                                        "oarlock/sdk/dims.hpp",   "oarlock/sdk/dtype.hpp",
                                        "oarlock/sdk/error.hpp",  "oarlock/sdk/flush_denormals.hpp",
                                        "oarlock/sdk/half.hpp",   "oarlock/sdk/ir.hpp",
                                        "oarlock/sdk/kernel.hpp", "oarlock/sdk/slice.hpp",
                                        "oarlock/sdk/tensor.hpp", "oarlock/sdk/text.hpp"};

// Replaces each @field@ of a file of project/. What is put in is not searched again.
std::string fill(std::string_view path, const Fields& fields) {
  std::string filled;
  std::string_view rest = embedded_file(path);
  for (size_t start = 0; (start = rest.find('@')) != rest.npos;) {
    const size_t end = rest.find('@', start + 1);
    filled += cat(rest.substr(0, start), fields.at(rest.substr(start + 1, end - start - 1)));
    rest.remove_prefix(end + 1);
  }
  return filled.append(rest);
}

std::string project_name(std::string_view given) {
  const std::string name = identifier_part(given);
  return name.empty() || name[0] <= '9' ? "net" + name : name;
}

std::string camel_case(std::string_view name) {
  std::string text;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool starts_word = (i == 0 || name[i - 1] == '_') && name[i] >= 'a';
    if (name[i] != '_') text += starts_word ? static_cast<char>(name[i] - 'a' + 'A') : name[i];
  }
  return text;
}

std::string list_ports(std::span<const Port> ports, std::string_view before) {
  std::string text;
  for (const Port& port : ports) {
    text += cat(before, sdk::cpp_literal(port.name), " ", port.dtype, AsShape{port.dims}, "\n");
  }
  return text;
}

std::string port_table(std::span<const Port> ports) {
  std::string text;
  for (const Port& port : ports) {
    text += cat("{", sdk::cpp_literal(port.name), ", \"", names_of(port.dtype).in_numpy, "\", ",
                port.dims.size(), ", ", sdk::cpp_literal(Ints(port.dims)), ", ", port.bytes(),
                "},\n     ");
  }
  return cat("    {", text, "{}},\n");
}

// The parameters of the typed `run`.
void add_parameters(std::span<const Port> ports, bool are_inputs, Fields& fields) {
  std::set<std::string> taken;
  for (const Port& port : ports) {
    const std::string part = identifier_part(port.name);
    const std::string stem = cat(are_inputs ? "in" : "out", part.empty() ? "" : "_", part);
    std::string name = stem;
    for (int number = 2; !taken.insert(name).second; ++number) name = cat(stem, "_", number);
    fields["parameters"] +=
        cat(are_inputs ? "const " : "", names_of(port.dtype).in_c, "* ", name, ", ");
    fields[are_inputs ? "input_arguments" : "output_arguments"] += name + ", ";
  }
}

class Project {
 public:
  Project(const oar_generate_request& request, std::span<const InputShapes> variants,
          std::span<const std::string> decomposed)
      : request_(request), name_(project_name(from_abi(request.name))) {
    for (const char* path : kCommonFiles) shared_.add_file(path, embedded_file(path));
    for (const InputShapes& shapes : variants) add_variant(Variant(request, shapes, decomposed));
  }

  const SharedCode& shared() const { return shared_; }

  void write() {
    add_shared_fields();
    write(cat("include/", name_, "_model.h"), fill("model.h.in", fields_));
    write("src/model.cpp", fill("model.cpp.in", fields_));
    for (const char* path : {"CMakeLists.txt", "README.md", "main.cpp", "self_test.cpp"}) {
      write(path, fill(cat(path, ".in"), fields_));
    }
    write_embedded("weights", shared_.weights());
    write_embedded("samples", samples_);
    for (const auto& [path, contents] : shared_.files()) write("kernels/" + path, contents);
  }

 private:
  void add_variant(const Variant& variant) {
    const std::string code = write_variant(variant, shared_);
    if (!shared_.refused().empty()) return;
    const size_t index = variant_count_++;
    const std::vector<Port> inputs = variant.inputs(), outputs = variant.outputs();
    const std::string shapes = cat("// Variant ", index, "\n", list_ports(inputs, "//   input  "),
                                   list_ports(outputs, "//   output "));
    fields_["shapes"] += shapes;
    fields_["variants"] += cat(shapes, "struct Variant", index,
                               " : Variant {\n  using Variant::Variant;\n\n", code, "};\n\n");
    fields_["variant_members"] +=
        cat("  oarlock::Variant", index, " variant", index, "{runtime, kernels};\n");
    fields_["variant_cases"] +=
        cat("    if (variant == ", index, ") model->variant", index, ".run();\n");
    fields_["input_ports"] += port_table(inputs);
    fields_["output_ports"] += port_table(outputs);
    tensor_bytes_ = std::max(tensor_bytes_, variant.info().arena_bytes);
    // Before the run, which would otherwise take all that memory first.
    for (const std::vector<Port>& ports : {inputs, outputs}) {
      for (const Port& port : ports) require_embeddable(port.bytes());
    }
    for (const sdk::Variable& sample :
         variant.run_sample({request_.samples, request_.sample_count})) {
      append_aligned(samples_, {sample.tensor().data<char>(), sample.tensor().bytes()});
    }
    if (index > 0) return;
    fields_["input_count"] = cat(inputs.size());
    fields_["output_count"] = cat(outputs.size());
    add_parameters(inputs, true, fields_);
    add_parameters(outputs, false, fields_);
  }

  void add_shared_fields() {
    fields_["name"] = name_;
    fields_["class"] = camel_case(name_) + "Model";
    fields_["version"] = identifier_part(OARLOCK_VERSION);
    fields_["variant_count"] = cat(variant_count_);
    fields_["tensor_bytes"] = cat(tensor_bytes_);
    fields_["includes"] = shared_.lines(OAR_EMIT_INCLUDE, "#include \"", "\"\n");
    fields_["sources"] = shared_.lines(OAR_EMIT_SOURCE, "\n  kernels/", "");
    fields_["cmake"] = shared_.lines(OAR_EMIT_CMAKE, "", "\n");
    fields_["kernels"] = shared_.lines(OAR_EMIT_MEMBER, "  ", "\n") + shared_.kernel_declarations();
  }

  void write(std::string_view path, std::string_view contents) const {
    sdk::check(request_.write(&request_, to_abi(path), to_abi(contents)));
  }

  void write_embedded(std::string_view what, std::string_view bytes) const {
    const std::string symbol = cat(name_, "_model_", what);
    write(cat("data/", symbol, ".bin"), bytes);
    write(cat("data/", what, ".cpp"), fill("data.cpp.in", {{"symbol", symbol}}));
  }

  const oar_generate_request& request_;
  std::string name_;
  SharedCode shared_;
  Fields fields_{{"parameters", ""}, {"input_arguments", ""}, {"output_arguments", ""}};
  std::string samples_;
  size_t variant_count_ = 0;
  size_t tensor_bytes_ = 0;
};

}  // namespace

void generate_project(const oar_generate_request& request) {
  const std::vector<InputShapes> variants = list_variants(request);
  // Operators that nobody emits are decomposed in the next attempt, until no new one turns up.
  for (std::vector<std::string> decomposed;;) {
    Project project(request, variants, decomposed);
    if (project.shared().refused().empty()) return project.write();
    const size_t tried = decomposed.size();
    for (const std::string& name : project.shared().refused()) {
      if (std::ranges::count(decomposed, name) == 0) decomposed.push_back(name);
    }
    if (decomposed.size() == tried) project.shared().fail_on_refused();
  }
}

}  // namespace oarlock::codegen
