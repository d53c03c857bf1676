// The elementwise steps that a oneDNN primitive can apply before it stores its result.
#pragma once

#include <dnnl.hpp>
#include <optional>

#include "oarlock/sdk/context.hpp"

namespace oarlock::onednn {

struct PostOp {
  static std::optional<PostOp> of_activation(sdk::Op op);
  static PostOp of_attr(sdk::Attr attr);
  // As in ("clip", 0.0, 6.0).
  sdk::Attr as_attr(sdk::Context context) const;
  // Then it takes the fused operation's next operand.
  bool is_binary() const {
    return algorithm == dnnl::algorithm::binary_add || algorithm == dnnl::algorithm::binary_mul;
  }
  // Whether oneDNN gives the dialect's result for a NaN and for an infinity too.
  bool takes_any_value() const;

  dnnl::algorithm algorithm;
  float alpha = 0;
  float beta = 0;
};

}  // namespace oarlock::onednn
