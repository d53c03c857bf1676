// The passes of the GPU backends. Each fusion is given the name of the operator that it makes.
#pragma once

#include <string>

#include "oarlock/sdk/builder.hpp"

namespace oarlock::gpu {

void widen_layers(sdk::Builder& builder);
void fuse_excitations(sdk::Builder& builder, const std::string& fused);
void fuse_layers(sdk::Builder& builder, const std::string& fused);
void fuse_elementwise(sdk::Builder& builder, const std::string& fused);

inline bool is_layer(sdk::Op op) {
  return op.is("tensor.conv") || op.is("tensor.conv_transpose") || op.is("tensor.matmul");
}

// Null unless the result has one use, in the same block.
inline sdk::Op successor(sdk::Op op) {
  const sdk::Op user = op.result().only_user();
  return user && user.block() == op.block() ? user : sdk::Op();
}

}  // namespace oarlock::gpu
