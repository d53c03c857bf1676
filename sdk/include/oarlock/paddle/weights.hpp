// The graph formats' side of weights.h.
#pragma once

#include <span>

#include "oarlock/paddle/weights.h"
#include "oarlock/sdk/plugin.hpp"

namespace oarlock::sdk::paddle {

inline const oar_paddle_weights& weights_interface() {
  const auto* table = find_interface<oar_paddle_weights>("paddle", OAR_PADDLE_WEIGHTS_INTERFACE,
                                                         OAR_PADDLE_WEIGHTS_MAJOR);
  if (!table)
    unsupported("the model has weights, which need the 'pdiparams' plugin; it is not loaded");
  return *table;
}

inline void read_weights(const oar_source& source, std::span<const oar_paddle_weight> weights,
                         Builder& builder) {
  if (weights.empty()) return;
  check(weights_interface().read(&source, weights.data(), weights.size(), builder.abi()));
}

inline void write_weights(Program program, Sink& sink) {
  if (program.parameter_count() > 0) check(weights_interface().write(program.abi(), sink.abi()));
}

}  // namespace oarlock::sdk::paddle
