#include <set>

#include "api/bridge.hpp"
#include "api/fork_delay.hpp"
#include "api/ports.hpp"
#include "exec/compiler.hpp"
#include "ir/printer.hpp"
#include "oarlock/sdk/format_limits.hpp"
#include "oarlock/sdk/user_files.hpp"
#include "plugin/files.hpp"
#include "plugin/formats.hpp"
#include "plugin/loader.hpp"
#include "plugin/parameters.hpp"

namespace oarlock {
namespace {

template <class Body>
auto with_program(const Program& program, const Body& body) {
  const api::ForkDelay delay;
  const std::lock_guard lock(program.state().mutex);
  return api::translate_errors([&] { return body(*program.state().program); });
}

template <class Body>
auto with_parameter(const Program& program, std::string_view name, const Body& body) {
  return with_program(program, [&](ir::Program& held) {
    const ir::Parameter* parameter = held.parameter(name);
    if (!parameter) ir::raise(OAR_ERROR_NOT_FOUND, cat("there is no parameter '", name, "'"));
    return ir::with_context([&] { return cat("parameter '", name, "'"); },
                            [&] { return body(held, *parameter); });
  });
}

ir::Variable deep_copy(const ir::Variable& variable) {
  const sdk::Tensor tensor = variable.tensor();
  return ir::Variable::copy_of(tensor.dtype(), tensor.dims(), tensor.data());
}

void list_operations(const ir::Block& block, int depth, std::vector<OperationInfo>& out) {
  std::unordered_map<const ir::Operation*, size_t> indices;
  for (const ir::Operation* op = block.first; op; op = op->next) {
    std::set<size_t> producers;
    const auto note_producers = [&](const ir::Operation& user) {
      for (const ir::Value* operand : user.operands) {
        if (operand && indices.contains(operand->producer))
          producers.insert(indices[operand->producer]);
      }
    };
    if (depth == 0) {
      note_producers(*op);
      for (const ir::Region* region : op->regions) region->walk(note_producers);
      indices.emplace(op, indices.size());
    }
    out.push_back({std::string(op->name()),
                   std::string(op->location()),
                   depth,
                   op->record != nullptr,
                   {producers.begin(), producers.end()}});
    for (const ir::Region* region : op->regions) list_operations(*region, depth + 1, out);
  }
}

std::string_view as_chars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

Program api::wrap(std::unique_ptr<ir::Program> program) {
  auto state = std::make_shared<Program::State>();
  state->program = std::move(program);
  return Program(std::move(state));
}

std::unique_ptr<ir::Program> api::copy_of(const Program& program) {
  return with_program(program, [](const ir::Program& held) { return held.clone(); });
}

std::vector<TensorInfo> api::ports_of(const ir::Program& program, const ir::OpRecord* kind) {
  std::vector<TensorInfo> ports;
  for (const ir::Operation* op = program.body->first; op; op = op->next) {
    if (op->record != kind) continue;
    const ir::Type& type = *(op->results.empty() ? op->operands[0] : op->results[0])->type;
    ports.push_back({std::string(op->attr("name")->string()), type.dtype(), type.dims});
  }
  return ports;
}

std::vector<TensorInfo> Program::inputs() const {
  return with_program(
      *this, [](const ir::Program& held) { return api::ports_of(held, ir::builtin().input); });
}

std::vector<TensorInfo> Program::outputs() const {
  return with_program(
      *this, [](const ir::Program& held) { return api::ports_of(held, ir::builtin().output); });
}

std::vector<TensorInfo> Program::parameters() const {
  return with_program(*this, [](const ir::Program& held) {
    std::vector<TensorInfo> all;
    for (const ir::Parameter& parameter : held.parameters()) {
      all.push_back({std::string(parameter.name), parameter.type->dtype(), parameter.type->dims});
    }
    return all;
  });
}

std::vector<OperationInfo> Program::operations() const {
  return with_program(*this, [](const ir::Program& held) {
    std::vector<OperationInfo> all;
    list_operations(*held.body, 0, all);
    return all;
  });
}

Tensor Program::parameter(std::string_view name) const {
  return with_parameter(*this, name, [](const ir::Program&, const ir::Parameter& parameter) {
    return api::to_tensor(deep_copy(plugin::to_variable(parameter)));
  });
}

void Program::set_parameter(std::string_view name, const Tensor& value) {
  with_parameter(*this, name, [&](ir::Program& held, const ir::Parameter&) {
    plugin::store_parameter(held, name, deep_copy(api::to_variable(value)));
  });
}

std::string Program::text() const {
  return with_program(*this, [](const ir::Program& held) {
    return ir::print_program(held, ir::Elements::kOfSmallTensors);
  });
}

void Program::save(const std::filesystem::path& path, const Options& options) const {
  api::translate_errors([&] {
    const api::ForkDelay delay;
    // No lock is held while plugins run: one may wait for a thread that wants this program.
    std::unique_ptr<ir::Program> copy = api::copy_of(*this);
    const char* passes = plugin::export_passes(path);
    const auto write = [&](const ir::Program& program, const ir::Options* chosen) {
      size_t count = 0;
      program.body->walk([&](const ir::Operation&) { ++count; });
      ir::with_context([&] { return cat(path.string(), ": it would not load again"); },
                       [&] { sdk::check_operator_count(count); });
      plugin::write_program(program, path, chosen);
    };
    if (!passes) return write(*copy, exec::read_options(options).get());
    Options with_passes = options;
    with_passes.emplace("passes", passes);
    exec::Compiler compiler("reference", with_passes);
    write(*compiler.optimize(std::move(copy)), compiler.options());
  });
}

Program Program::clone() const {
  return api::translate_errors([&] { return api::wrap(api::copy_of(*this)); });
}

Program Program::up_to(size_t index) const {
  return api::translate_errors([&] {
    const api::ForkDelay delay;
    std::unique_ptr<ir::Program> program = api::copy_of(*this);
    ir::Operation* last = program->body->first;
    for (size_t i = 0; i < index && last; ++i) last = last->next;
    ir::require(last, "there is no operation ", index);
    std::vector<ir::Value*> outputs;
    for (ir::Value* result : last->results) {
      if (result->type->is_tensor() && !result->uses.empty()) outputs.push_back(result);
    }
    plugin::ParameterEnvironment environment;
    ir::Builder builder(*program, environment);
    for (ir::Operation* op = program->body->last; op; op = op->previous) {
      const bool is_later = op->order > last->order && op->record != ir::builtin().input;
      if (is_later || op->record == ir::builtin().output) builder.erase(*op);
    }
    for (size_t i = 0; i < outputs.size(); ++i) api::add_output(builder, cat(i), outputs[i]);
    builder.erase_dead(*program->body);
    return api::wrap(std::move(program));
  });
}

Program load_program(const std::filesystem::path& model, const std::filesystem::path& weights) {
  return api::translate_errors([&] {
    const api::ForkDelay delay;
    plugin::load_default_plugins();
    return api::wrap(plugin::read_program(model, weights));
  });
}

Program load_program(std::span<const std::byte> graph, std::span<const std::byte> weights) {
  return api::translate_errors([&] {
    const api::ForkDelay delay;
    plugin::load_default_plugins();
    return api::wrap(plugin::read_program_bytes(as_chars(graph), as_chars(weights)));
  });
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  api::translate_errors([&] {
    plugin::AtomicFiles files;
    files.append(expand_home(path), contents);
    files.commit();
  });
}

}  // namespace oarlock
