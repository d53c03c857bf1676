// The attributes that tensor.pool and tensor.pool_gradient share.
#pragma once

#include "drivers/pools.hpp"

namespace oarlock::cpu {

inline Pool read_pool(sdk::Op op) {
  return {op.string_attr("kind"),       op.ints_attr("kernel"), op.ints_attr("strides"),
          op.ints_attr("dilations"),    op.ints_attr("pads"),   op.bool_attr("same"),
          op.bool_attr("count_padding")};
}

}  // namespace oarlock::cpu
