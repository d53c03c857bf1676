// The shape that another operator would give. oarlock/shape_rule.h has the contract.
#pragma once

#include "oarlock/sdk/plugin.hpp"
#include "oarlock/shape_rule.h"

namespace oarlock::sdk {

// For an operator with one result and no `$` operand. `op` holds its attributes.
inline Dims result_dims(std::string_view name, Op op, std::span<const oar_tensor> operands) {
  struct Query : oar_shape_query {
    Dims dims;
  };
  const auto set_shape = [](oar_shape_query* query, size_t, oar_dtype, oar_ints dims) {
    return guard([&] { static_cast<Query*>(query)->dims = from_abi(dims); });
  };
  const std::vector<oar_ints> nothing_known(operands.size());
  Query query{{sizeof(oar_shape_query), op.abi(), operands.data(), operands.size(),
               nothing_known.data(), set_shape,
               [](oar_shape_query*, size_t, const oar_type*) -> oar_error* { return nullptr; },
               [](oar_shape_query*, size_t, oar_ints) -> oar_error* { return nullptr; }}};
  static const auto* const rules =
      find_interface<oar_shape_rules>("builtin", OAR_SHAPE_RULE_INTERFACE, OAR_SHAPE_RULE_MAJOR);
  check(rules->infer(to_abi(name), &query));
  return query.dims;
}

}  // namespace oarlock::sdk
