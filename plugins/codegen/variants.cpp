#include "variants.hpp"

#include <algorithm>
#include <random>

#include "oarlock/sdk/plugin.hpp"
#include "region_shapes.hpp"

namespace oarlock::codegen {
namespace {

const oar_compile_api& compile_api() {
  const auto* api =
      sdk::find_interface<oar_compile_api>("builtin", OAR_COMPILE_INTERFACE, OAR_COMPILE_MAJOR);
  if (!api) sdk::unsupported("the host cannot compile for an exporter");
  return *api;
}

std::vector<sdk::Op> ops_named(sdk::Program program, std::string_view name) {
  std::vector<sdk::Op> ops = program.body().ops();
  std::erase_if(ops, [&](sdk::Op op) { return !op.is(name); });
  return ops;
}

void require_input(std::span<const sdk::Op> inputs, std::string_view name) {
  std::string names;
  for (const sdk::Op input : inputs) {
    if (input.string_attr("name") == name) return;
    names += cat(names.empty() ? "'" : ", '", input.string_attr("name"), "'");
  }
  sdk::fail("the model has no input '", name, "'; its inputs are ", names.empty() ? "none" : names);
}

// Empty if every dimension is known.
std::string ask_for_shape(std::string_view name, DType dtype, Ints dims) {
  std::string axes, sizes;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] < 0) axes += cat(axes.empty() ? "" : ", ", axis);
    sizes += cat(axis > 0 ? "," : "", dims[axis] < 0 ? "N" : cat(dims[axis]));
  }
  if (axes.empty()) return "";
  return cat("input '", name, "' is ", dtype, AsShape{dims}, ", with dimension",
             axes.find(',') == axes.npos ? " " : "s ", axes, " unknown: add --shape ", name, "=",
             sizes);
}

std::vector<Ints> shapes_for(const oar_generate_request& request, sdk::Op input) {
  const std::string_view name = input.string_attr("name");
  std::vector<Ints> found;
  for (const std::string_view wanted : {name, std::string_view()}) {
    for (const oar_input_shape& shape :
         std::span(request.model->shapes, request.model->shape_count)) {
      if (from_abi(shape.name) == wanted) found.push_back(from_abi(shape.dims));
    }
    if (!found.empty()) return found;
  }
  for (const oar_input_sample& sample : std::span(request.samples, request.sample_count)) {
    if (from_abi(sample.name) == name) return {sdk::Variable::share(sample.tensor).tensor().dims()};
  }
  return {input.result().dims()};
}

bool have_same_dims(const InputShapes& a, const InputShapes& b) {
  return std::ranges::equal(a, b, [](const oar_input_shape& x, const oar_input_shape& y) {
    return sdk::equal(from_abi(x.dims), from_abi(y.dims));
  });
}

void require_used(const oar_input_sample& sample, std::span<const InputShapes> variants) {
  const sdk::Tensor tensor = sdk::Variable::share(sample.tensor).tensor();
  for (const InputShapes& variant : variants) {
    for (const auto& [name, dims] : variant) {
      if (from_abi(name) == from_abi(sample.name) && sdk::equal(from_abi(dims), tensor.dims()))
        return;
    }
  }
  sdk::fail("the sample of input '", from_abi(sample.name), "' is ", tensor,
            ", which is none of its shapes");
}

// Floats lie in (-1, 1). Integers are 1, which fits as a length and as most indices.
sdk::Variable make_up(const Port& port, std::mt19937& random) {
  sdk::Variable variable = sdk::Variable::allocate(port.dtype, port.dims);
  const sdk::Tensor tensor = variable.tensor();
  std::memset(tensor.data(), 0, tensor.bytes());
  for (int64_t i = 0, count = tensor.count(); i < count; ++i) {
    const float noise = static_cast<float>(random() >> 8) / (1 << 23) - 1;
    if (port.dtype == DType::kF32) tensor.data<float>()[i] = noise;
    if (port.dtype == DType::kF64) tensor.data<double>()[i] = noise;
    if (port.dtype == DType::kF16) tensor.data<uint16_t>()[i] = float_to_f16(noise);
    if (port.dtype == DType::kBF16) tensor.data<uint16_t>()[i] = float_to_bf16(noise);
    if (!is_float(port.dtype)) tensor.data<uint8_t>()[i * size_of(port.dtype)] = 1;
  }
  return variable;
}

sdk::Variable sample_for(const Port& port, std::span<const oar_input_sample> samples) {
  for (const oar_input_sample& sample : samples) {
    sdk::Variable given = sdk::Variable::share(sample.tensor);
    if (from_abi(sample.name) != port.name || !sdk::equal(given.tensor().dims(), port.dims))
      continue;
    sdk::require(given.tensor().dtype() == port.dtype, "input '", port.name, "' is ", port.dtype,
                 ", but its sample is ", given.tensor());
    return given;
  }
  return {};
}

}  // namespace

std::vector<InputShapes> list_variants(const oar_generate_request& request) {
  const std::vector<sdk::Op> inputs = ops_named(request.model->program, "builtin.input");
  const std::span samples(request.samples, request.sample_count);
  for (const oar_input_shape& shape :
       std::span(request.model->shapes, request.model->shape_count)) {
    if (shape.name.size > 0) require_input(inputs, from_abi(shape.name));
  }
  for (const oar_input_sample& sample : samples) require_input(inputs, from_abi(sample.name));

  std::vector<InputShapes> variants(1);
  std::string missing;
  for (const sdk::Op input : inputs) {
    const std::string_view name = input.string_attr("name");
    const std::vector<Ints> shapes = shapes_for(request, input);
    if (variants.size() == 1) variants.resize(shapes.size(), InputShapes(variants[0]));
    sdk::require(shapes.size() == 1 || shapes.size() == variants.size(), "input '", name, "' has ",
                 shapes.size(), " shapes, but an earlier one has ", variants.size(),
                 "; give each input one shape, or the same number");
    for (size_t i = 0; i < variants.size(); ++i) {
      variants[i].push_back({to_abi(name), to_abi(shapes[i % shapes.size()])});
    }
    for (const Ints dims : shapes) {
      const std::string request_text = ask_for_shape(name, input.result().dtype(), dims);
      if (!request_text.empty()) missing += request_text + "; ";
    }
  }
  sdk::require(missing.empty(), missing, "put a size for each N (in Python, use `shapes`)");
  for (size_t i = 0; i < variants.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      sdk::require(!have_same_dims(variants[i], variants[j]), "the same shapes are given twice");
    }
  }
  for (const oar_input_sample& sample : samples) require_used(sample, variants);
  return variants;
}

Variant::Variant(const oar_generate_request& request, const InputShapes& shapes,
                 std::span<const std::string> decomposed) {
  std::vector<oar_string> names;
  for (const std::string& name : decomposed) names.push_back(to_abi(name));
  const oar_compile_request& model = *request.model;
  std::vector<oar_setting> settings(model.settings, model.settings + model.setting_count);
  std::string passes = cat("+", kRegionShapesPass);
  for (const auto& [key, value] : settings) {
    if (from_abi(key) == "passes") passes += cat(",", from_abi(value));
  }
  settings.push_back({to_abi("passes"), to_abi(passes)});
  const oar_compile_request pinned{sizeof pinned,   model.program,   model.backend,
                                   settings.data(), settings.size(), shapes.data(),
                                   shapes.size(),   names.data(),    names.size()};
  oar_compiled* compiled = nullptr;
  sdk::check(compile_api().compile(&pinned, &compiled));
  compiled_.reset(compiled, compile_api().compiled_free);
  info_ = compile_api().compiled_info(compiled);
}

std::vector<Port> Variant::inputs() const {
  std::vector<Port> ports;
  for (const sdk::Op op : ops_named(info_->program, "builtin.input")) {
    ports.push_back({op.string_attr("name"), op.result().dtype(), op.result().dims()});
  }
  return ports;
}

std::vector<Port> Variant::outputs() const {
  std::vector<Port> ports;
  for (const sdk::Op op : ops_named(info_->program, "builtin.output")) {
    const sdk::Tensor tensor(&info_->body->results[ports.size()].tensor);
    const Ints squeezed = op.attr("squeeze") ? op.ints_attr("squeeze") : Ints();
    Port& port = ports.emplace_back(Port{op.string_attr("name"), tensor.dtype()});
    for (int64_t axis = 0; axis < std::ssize(tensor.dims()); ++axis) {
      if (tensor.dim(axis) != 1 || std::ranges::count(squeezed, axis) == 0)
        port.dims.push_back(tensor.dim(axis));
    }
  }
  return ports;
}

std::vector<sdk::Variable> Variant::run_sample(std::span<const oar_input_sample> samples) const {
  std::mt19937 random(0);
  std::vector<sdk::Variable> tensors;
  for (const Port& port : inputs()) {
    const sdk::Variable given = sample_for(port, samples);
    tensors.push_back(given ? given : make_up(port, random));
  }
  std::vector<oar_variable*> outputs(info_->body->result_count);
  try {
    sdk::check(compile_api().compiled_run(compiled_.get(), sdk::Variable::abi_array(tensors),
                                          outputs.data()));
  } catch (sdk::Error& error) {
    error.add_context("the model fails on the self-test's inputs, which --inputs can replace");
    throw;
  }
  for (oar_variable* output : outputs) tensors.push_back(sdk::Variable::adopt(output));
  return tensors;
}

}  // namespace oarlock::codegen
