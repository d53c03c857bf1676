// oarlock._core: the C++ API in plain values. The package gives them their names and docstrings.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <span>

#include "casters.hpp"
#include "gil.hpp"
#include "oarlock/differentiate.hpp"
#include "oarlock/oarlock.hpp"
#include "oarlock/sdk/text.hpp"
#include "tensor_caster.hpp"

namespace oarlock::python {
namespace {

using Path = std::filesystem::path;

void set_error(ErrorCode code, std::string_view message) {
  const py::object type = py::module_::import("oarlock._error").attr("Error");
  py::set_error(type, type.attr("_from_core")(py::bytes(message), static_cast<int>(code)));
}

void translate_exception(std::exception_ptr exception) {
  try {
    std::rethrow_exception(std::move(exception));
  } catch (const Error& error) {
    set_error(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    set_error(ErrorCode::kOutOfMemory, "out of memory");
  }
}

struct CancelToken {
  std::atomic<bool> is_cancelled{false};
};

// Also runs Python's signal handlers. What they raise, such as KeyboardInterrupt, ends the run.
class CancelPoll {
 public:
  explicit CancelPoll(const CancelToken* token) : token_(token) {}

  bool operator()() {
    if (token_ && token_->is_cancelled.load(std::memory_order_relaxed)) return true;
    if (Clock::now() < next_) return false;
    next_ = Clock::now() + kInterval;
    // Only the main thread handles signals, and waiting for the GIL would slow the others.
    if (gettid() != getpid()) return false;
    const HeldGil gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    return false;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{100};
  const CancelToken* token_;
  Clock::time_point next_ = Clock::now() + kInterval;
};

py::tuple to_row(const TensorInfo& info) {
  return py::make_tuple(to_python(info.name), to_numpy(info.dtype), info.shape);
}
py::tuple to_row(const OperationInfo& op) {
  return py::make_tuple(to_python(op.name), to_python(op.location), op.depth, op.is_registered);
}
py::tuple to_row(const OperatorInfo& op) {
  return py::make_tuple(op.name, op.signature, op.doc, op.samples, op.has_lowering);
}
py::tuple to_row(const Placement& placed) {
  return py::make_tuple(placed.op, to_python(placed.location), placed.backend, placed.kernel,
                        placed.is_fallback);
}
py::tuple to_row(const ProfileEvent& event) {
  return py::make_tuple(to_row(event.placement), event.shapes, event.start_ns, event.duration_ns,
                        event.flops, event.bytes, event.depth);
}
py::tuple to_row(const PluginInfo& plugin) {
  return py::make_tuple(to_python(plugin.name), plugin.version, plugin.path,
                        to_python(plugin.error), plugin.dialects, plugin.formats, plugin.passes,
                        plugin.backends, plugin.interfaces, plugin.options, plugin.kernels);
}

template <class Record>
py::list to_rows(const std::vector<Record>& records) {
  py::list rows;
  for (const Record& record : records) rows.append(to_row(record));
  return rows;
}

// NumPy's own arrays, the usual inputs, do not wait for the tensor API to be imported.
Tensor borrow_input(const py::handle& value, const std::string& what) {
  if (py::hasattr(value, "__array_interface__") || !py::hasattr(value, "__dlpack__"))
    return borrow_tensor(value, what);
  try {
    return py::module_::import("oarlock._tensor").attr("from_dlpack")(value).cast<Tensor>();
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw Error(
        ErrorCode::kInvalid,
        cat(what, " cannot be shared through DLPack: ", text_from_python(py::str(error.value()))));
  }
}

// NumPy has no bfloat16, and Paddle's files have no uint16.
Tensor as_stored(const Tensor& tensor) {
  if (tensor.dtype() != DType::kU16) return tensor;
  return Tensor::borrow(tensor.data(), DType::kBF16, tensor.shape(), tensor.strides(),
                        std::make_shared<Tensor>(tensor));
}

std::optional<DType> dtype_of(const std::vector<TensorInfo>& ports, std::string_view name) {
  const auto found = std::ranges::find(ports, name, &TensorInfo::name);
  return found == ports.end() ? std::nullopt : std::optional(found->dtype);
}

// A bfloat16 input may come as outputs do, in uint16.
Tensor as_input(const Session& session, std::string_view name, const Tensor& value) {
  const bool holds_bits = value.dtype() == DType::kU16 && value.device().is_host() &&
                          dtype_of(session.inputs(), name) == DType::kBF16;
  return holds_bits ? as_stored(value) : value;
}

template <class Inputs>
NamedTensors run_without_gil(const Session& session, const Inputs& inputs,
                             const RunOptions& options) {
  const ReleasedGil released;
  return session.run(inputs, options);
}

NamedTensors run(const Session& session, const py::object& inputs, const RunOptions& options) {
  if (py::isinstance<py::dict>(inputs)) {
    NamedTensors named;
    for (const auto& [key, value] : py::dict(inputs)) {
      const std::string name = text_from_python(py::str(key));
      const Tensor tensor = borrow_input(value, cat("input \"", name, "\""));
      named.emplace_back(name, as_input(session, name, tensor));
    }
    return run_without_gil(session, named, options);
  }
  std::vector<Tensor> ordered;
  for (const py::handle value : inputs) {
    const size_t index = ordered.size();
    ordered.push_back(borrow_input(value, cat("input ", index)));
    if (index < session.inputs().size())
      ordered[index] = as_input(session, session.inputs()[index].name, ordered[index]);
  }
  return run_without_gil(session, ordered, options);
}

Tensor as_parameter(const Program& program, const std::string& name, const Tensor& value) {
  if (value.dtype() != DType::kU16) return value;
  // Other formats do have uint16, so the parameter's own dtype decides.
  return dtype_of(program.parameters(), name) == DType::kU16 ? value : as_stored(value);
}

void bind_program(py::module_& module) {
  py::class_<Program>(module, "Program")
      .def("inputs", [](const Program& self) { return to_rows(self.inputs()); })
      .def("outputs", [](const Program& self) { return to_rows(self.outputs()); })
      .def("parameters", [](const Program& self) { return to_rows(self.parameters()); })
      .def("operations", [](const Program& self) { return to_rows(self.operations()); })
      .def("parameter",
           [](const Program& self, const py::str& name) {
             return to_array(self.parameter(text_from_python(name)));
           })
      .def("set_parameter",
           [](Program& self, const py::str& name, const py::object& value) {
             const std::string key = text_from_python(name);
             self.set_parameter(key, as_parameter(self, key, borrow_tensor(value, "the value")));
           })
      .def("text", [](const Program& self) { return to_python(self.text()); })
      .def("clone", &Program::clone)
      .def("save", &Program::save, WithoutGil());

  module.def("load_file", py::overload_cast<const Path&, const Path&>(&load_program), WithoutGil());
  module.def(
      "load_bytes",
      [](std::string_view graph, std::string_view weights) {
        return load_program(std::as_bytes(std::span(graph)), std::as_bytes(std::span(weights)));
      },
      WithoutGil());
  module.def("optimize", &optimize, WithoutGil());
  module.def("run_passes", &run_passes, WithoutGil());
}

void bind_static_io(py::module_& module) {
  const auto names_of = [](const std::vector<py::str>& texts) {
    std::vector<std::string> names;
    for (const py::str& text : texts) names.push_back(text_from_python(text));
    return names;
  };
  module.def("prune", [=](const Program& program, const std::vector<py::str>& feeds,
                          const std::vector<py::str>& fetches) {
    return prune(program, names_of(feeds), names_of(fetches));
  });
  module.def("differentiate", [=](const Program& program, const std::vector<py::str>& names) {
    return differentiate(program, names_of(names));
  });
  module.def("format_of", &format_of);
  module.def("optimizer_state_of", [](const Program& program) {
    py::list names;
    for (const std::string& name : optimizer_state_of(program)) names.append(to_python(name));
    return names;
  });
  module.def("serialize_graph", [](const Program& program, std::string_view suffix) {
    return py::bytes(serialize_graph(program, suffix));
  });
  module.def("deserialize_graph", &deserialize_graph, WithoutGil());
  module.def("read_tensor_stream", [](std::string_view bytes) {
    py::list arrays;
    for (const Tensor& tensor : read_tensor_stream(bytes)) arrays.append(to_array(tensor));
    return arrays;
  });
  module.def("write_tensor_stream", [](const py::list& arrays) {
    std::vector<Tensor> tensors;
    for (const py::handle array : arrays)
      tensors.push_back(as_stored(borrow_tensor(array, "a tensor")));
    return py::bytes(write_tensor_stream(tensors));
  });
}

void bind_session(py::module_& module) {
  py::class_<CancelToken>(module, "CancelToken")
      .def(py::init())
      .def("cancel", [](CancelToken& self) { self.is_cancelled = true; })
      .def("is_cancelled", [](const CancelToken& self) { return self.is_cancelled.load(); });
  py::class_<Session>(module, "Session")
      .def(
          "run",
          [](const Session& self, const py::object& inputs, std::optional<double> seconds,
             const CancelToken* token) {
            RunOptions options{.cancelled = CancelPoll(token)};
            if (seconds) options.timeout.emplace(*seconds);
            py::dict outputs;
            for (const auto& [name, tensor] : run(self, inputs, options)) {
              outputs[to_python(name)] =
                  tensor.device().is_host() ? to_array(tensor) : py::cast(tensor);
            }
            return outputs;
          },
          py::arg(), py::arg() = py::none(), py::arg() = py::none())
      .def("profile",
           [](const Session& self, const py::object& inputs) {
             std::vector<ProfileEvent> events;
             run(self, inputs,
                 {.cancelled = CancelPoll(nullptr),
                  .profile = [&](const auto& event) { events.push_back(event); }});
             return to_rows(events);
           })
      .def("inputs", [](const Session& self) { return to_rows(self.inputs()); })
      .def("outputs", [](const Session& self) { return to_rows(self.outputs()); })
      .def("placement", [](const Session& self) { return to_rows(self.placement()); })
      .def("text", [](const Session& self) { return to_python(self.text()); })
      .def("target",
           [](const Session& self) {
             const Target target = self.target();
             return py::make_tuple(target.backend, to_python(target.device_name),
                                   target.precision_bits, target.needs_fixed_shapes);
           })
      .def("threads", &Session::threads)
      .def("memory_held", &Session::memory_held, WithoutGil())
      .def("release_memory", &Session::release_memory, WithoutGil());

  module.def(
      "session_from_file",
      [](const Path& model, const SessionOptions& options) { return Session(model, options); },
      WithoutGil());
  module.def(
      "session_from_program",
      [](const Program& model, const SessionOptions& options) { return Session(model, options); },
      WithoutGil());
}

}  // namespace

void bind_codegen(py::module_& module) {
  module.def("model_name", [](const Path& model) { return to_python(model_name(model)); });
  module.def("codegen", [](const Program& program, const Path& folder, const py::str& name,
                           const py::dict& shapes, const py::dict& samples,
                           const SessionOptions& session) {
    CodegenOptions options{
        .name = text_from_python(name), .device = session.device, .options = session.options};
    for (const auto& [input, all] : shapes) {
      options.shapes[text_from_python(py::str(input))] = all.cast<std::vector<Shape>>();
    }
    for (const auto& [key, value] : samples) {
      const std::string input = text_from_python(py::str(key));
      options.samples.emplace_back(input, borrow_tensor(value, cat("input \"", input, "\"")));
    }
    const ReleasedGil released;
    codegen(program, folder, options);
  });
}

PYBIND11_MODULE(_core, module) {
  py::register_local_exception_translator(translate_exception);
  py::class_<SessionOptions>(module, "SessionOptions")
      .def(py::init<std::string, std::optional<int>, std::optional<size_t>, bool, Options,
                    std::map<std::string, Shape>>());
  bind_program(module);
  bind_static_io(module);
  bind_session(module);
  bind_codegen(module);
  module.def("plugins", [] { return to_rows(plugins()); });
  module.def("operators", [] { return to_rows(operators()); });
  module.def("load_plugins", &load_plugins, WithoutGil());
  module.def("load_backend", &load_backend, WithoutGil());
  module.def("version", &version);
}

}  // namespace oarlock::python
