#include "oarlock/differentiate.hpp"

#include <algorithm>

#include "api/bridge.hpp"
#include "api/derivative.hpp"
#include "api/fork_delay.hpp"
#include "api/ports.hpp"

namespace oarlock {

Program differentiate(const Program& program, const std::vector<std::string>& names) {
  return api::translate_errors([&] {
    const api::ForkDelay delay;
    const std::unique_ptr<ir::Program> copy = api::copy_of(program);
    const auto find_input = [&](const std::string& name) {
      const std::vector<TensorInfo> inputs = api::ports_of(*copy, ir::builtin().input);
      const auto found = std::ranges::find(inputs, name, &TensorInfo::name);
      return found == inputs.end() ? std::nullopt : std::optional(*found);
    };
    for (const std::string& name : names) {
      if (!find_input(name) && copy->parameter(name))
        api::turn_parameters_into_inputs(*copy, {name});
      const std::optional<TensorInfo> input = find_input(name);
      if (!input)
        ir::raise(OAR_ERROR_NOT_FOUND, cat("there is no input or parameter '", name, "'"));
      ir::require(is_float(input->dtype), "'", name, "' holds ", input->dtype,
                  ", and only floats have gradients");
    }
    std::vector<bool> wanted;
    for (const TensorInfo& input : api::ports_of(*copy, ir::builtin().input))
      wanted.push_back(names.empty() || std::ranges::find(names, input.name) != names.end());
    return api::wrap(api::with_gradients(*copy, wanted));
  });
}

}  // namespace oarlock
