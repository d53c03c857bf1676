#include "training.hpp"

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "casters.hpp"
#include "gil.hpp"
#include "oarlock/model.hpp"
#include "oarlock/optimizer.hpp"
#include "oarlock/sdk/text.hpp"
#include "oarlock/viz.hpp"
#include "tensor_caster.hpp"

namespace oarlock::python {
namespace {

using optimizer::Optimizer;
using optimizer::ParameterState;
using Tensors = std::vector<Tensor>;

void bind_model(py::module_& module) {
  py::class_<Model>(module, "Model")
      .def(py::init<const Program&, std::string_view>())
      .def("call", &Model::operator(), WithoutGil())
      .def("parameters", &Model::parameters)
      .def("program", &Model::program, WithoutGil());
}

Optimizer sgd(const Tensors& parameters, double weight_decay, bool multi_precision) {
  return optimizer::SGD(parameters,
                        {.weight_decay = weight_decay, .multi_precision = multi_precision});
}

Optimizer adamw(const Tensors& parameters, double beta1, double beta2, double epsilon,
                double weight_decay, const py::object& lr_ratio, const py::object& decays,
                bool multi_precision, bool amsgrad) {
  return optimizer::AdamW(
      parameters,
      {.beta1 = beta1,
       .beta2 = beta2,
       .epsilon = epsilon,
       .weight_decay = weight_decay,
       .lr_ratio = [&](const Tensor& parameter) -> double {
         return lr_ratio.is_none() ? 1 : static_cast<double>(py::float_(lr_ratio(parameter)));
       },
       .apply_decay_param_fun =
           [&](const std::string& name) {
             return decays.is_none() || py::bool_(decays(to_python(name)));
           },
       .multi_precision = multi_precision,
       .amsgrad = amsgrad});
}

// A step keeps the GIL, which makes it safe for threads to share an optimiser.
void bind_optimizers(py::module_& module) {
  py::class_<ParameterState>(module, "ParameterState")
      .def(py::init<int64_t, Tensors, Tensor>())
      .def_readonly("steps", &ParameterState::steps)
      .def_readonly("moments", &ParameterState::moments)
      .def_readonly("master", &ParameterState::master);
  py::class_<Optimizer>(module, "Optimizer")
      .def("step", py::overload_cast<>(&Optimizer::step))
      .def("step_with", py::overload_cast<const Tensors&>(&Optimizer::step))
      .def("clear_grad", &Optimizer::clear_grad)
      .def("set_lr", &Optimizer::set_lr)
      .def("parameter_states", &Optimizer::parameter_states)
      .def("set_parameter_states", &Optimizer::set_parameter_states);
  module.def("sgd", &sgd, py::arg("parameters"), py::arg("weight_decay"),
             py::arg("multi_precision"));
  module.def("adamw", &adamw, py::arg("parameters"), py::arg("beta1"), py::arg("beta2"),
             py::arg("epsilon"), py::arg("weight_decay"), py::arg("lr_ratio"),
             py::arg("apply_decay_param_fun"), py::arg("multi_precision"), py::arg("amsgrad"));
}

void bind_pictures(py::module_& module) {
  py::class_<viz::Picture>(module, "Picture")
      .def("dot", &viz::Picture::dot, WithoutGil())
      .def("svg", &viz::Picture::svg, WithoutGil())
      .def("save", &viz::Picture::save, WithoutGil());
  module.def("draw_program",
             [](const Program& program, bool expand) { return viz::draw(program, {expand}); });
  module.def("draw_backward",
             [](const Tensors& tensors, bool expand) { return viz::draw(tensors, {expand}); });
  module.def("draw_session", [](const Session& session, const py::dict& inputs, bool expand) {
    NamedTensors named;
    for (const auto& [key, value] : inputs) {
      const std::string name = text_from_python(py::str(key));
      named.emplace_back(name, borrow_tensor(value, cat("input \"", name, "\"")));
    }
    const ReleasedGil released;
    return viz::draw(session, named, {expand});
  });
}

}  // namespace

void bind_training(py::module_& module) {
  bind_model(module);
  bind_optimizers(module);
  bind_pictures(module);
}

}  // namespace oarlock::python
