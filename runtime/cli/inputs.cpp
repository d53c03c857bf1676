#include "inputs.hpp"

#include <algorithm>
#include <random>

#include "array_files.hpp"
#include "elements.hpp"
#include "oarlock/sdk/text.hpp"
#include "oarlock/sdk/user_files.hpp"

namespace oarlock::cli {
namespace {

bool has_input(const std::vector<TensorInfo>& declared, std::string_view name) {
  return std::ranges::find(declared, name, &TensorInfo::name) != declared.end();
}

bool has_tensor(const NamedTensors& tensors, std::string_view name) {
  return std::ranges::any_of(tensors, [&](const auto& named) { return named.first == name; });
}

std::string names_of(const std::vector<TensorInfo>& declared) {
  std::string names;
  for (const TensorInfo& input : declared) names += cat(names.empty() ? "" : ", ", input.name);
  return names.empty() ? "none" : names;
}

// Both a name and a path may hold "=", so the model's names decide where the text splits.
std::pair<std::string, Tensor> read_input(const std::string& text,
                                          const std::vector<TensorInfo>& declared) {
  for (const TensorInfo& input : declared) {
    if (text.starts_with(input.name + "=")) {
      return {input.name, read_array(text.substr(input.name.size() + 1))};
    }
  }
  const size_t equals = text.find('=');
  std::error_code absent;
  if (equals != text.npos && !exists(expand_home(text), absent)) {
    return {text.substr(0, equals), read_array(text.substr(equals + 1))};
  }
  if (declared.size() == 1) return {declared[0].name, read_array(text)};
  throw UsageError(cat("--input takes NAME=FILE; the model's inputs are ", names_of(declared)));
}

Shape shape_for(const TensorInfo& input, const std::map<std::string, Shape>& shapes) {
  if (shapes.contains(input.name)) return shapes.at(input.name);
  if (shapes.contains("")) return shapes.at("");
  Shape shape = input.shape;
  if (!shape.empty() && shape[0] < 0) shape[0] = 1;  // The batch.
  if (std::ranges::all_of(shape, [](int64_t size) { return size >= 0; })) return shape;
  throw UsageError(cat("input \"", input.name, "\" is ", input.dtype, AsShape{input.shape},
                       ": give its size with --shape, or a file with --input"));
}

}  // namespace

NamedTensors read_inputs(const Arguments& arguments, const std::vector<TensorInfo>& declared) {
  NamedTensors inputs;
  if (!arguments.input_archive.empty()) inputs = read_arrays(arguments.input_archive);
  // numpy.savez names arrays that it is given by position arr_0, arr_1 and so on.
  for (size_t i = 0; i < std::min(inputs.size(), declared.size()); ++i) {
    std::string& name = inputs[i].first;
    if (name == cat("arr_", i) && !has_input(declared, name)) name = declared[i].name;
  }
  for (const std::string& text : arguments.input_files) {
    auto input = read_input(text, declared);
    if (has_tensor(inputs, input.first)) {
      throw UsageError(cat("input \"", input.first, "\" is given twice"));
    }
    inputs.push_back(std::move(input));
  }
  return inputs;
}

NamedTensors read_or_make_inputs(const Arguments& arguments,
                                 const std::vector<TensorInfo>& declared) {
  NamedTensors inputs = read_inputs(arguments, declared);
  for (const auto& [name, shape] : arguments.shapes) {
    if (name.empty()) continue;
    if (has_tensor(inputs, name)) throw UsageError(cat("input \"", name, "\" is given twice"));
    if (has_input(declared, name)) continue;
    throw Error(ErrorCode::kNotFound, cat("--shape names \"", name,
                                          "\", and the model's inputs are ", names_of(declared)));
  }
  std::mt19937 random(0);
  std::uniform_real_distribution<float> noise(-1, 1);
  for (const TensorInfo& input : declared) {
    if (has_tensor(inputs, input.name)) continue;
    const Tensor tensor = Tensor::empty(input.dtype, shape_for(input, arguments.shapes));
    for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
      set_element(tensor, i, is_float(input.dtype) ? noise(random) : 1);
    }
    inputs.emplace_back(input.name, tensor);
  }
  return inputs;
}

}  // namespace oarlock::cli
