// The gradient rules that are too long to stand in their operators' records. Where a function has a
// kink or a tie they do as Paddle does.
#pragma once

#include "gradients/backward.hpp"

namespace oarlock::tensor {

// arithmetic.cpp
void add_gradient(Backward& b);
void sub_gradient(Backward& b);
void mul_gradient(Backward& b);
void div_gradient(Backward& b);
void min_gradient(Backward& b);
void max_gradient(Backward& b);
void mod_gradient(Backward& b);
void pow_gradient(Backward& b);
void atan2_gradient(Backward& b);
void select_gradient(Backward& b);
void clamp_gradient(Backward& b);
void hard_sigmoid_gradient(Backward& b);
void gelu_gradient(Backward& b);
void prelu_gradient(Backward& b);
void matmul_gradient(Backward& b);

// movement.cpp
void squeeze_gradient(Backward& b);
void unsqueeze_gradient(Backward& b);
void transpose_gradient(Backward& b);
void broadcast_gradient(Backward& b);
void concat_gradient(Backward& b);
void slice_gradient(Backward& b);
void update_slice_gradient(Backward& b);
void pad_gradient(Backward& b);
void gather_gradient(Backward& b);
void indexed_read_gradient(Backward& b);
void indexed_write_gradient(Backward& b);

// reductions.cpp
void reduce_gradient(Backward& b);
void scan_gradient(Backward& b);
void top_k_gradient(Backward& b);
void softmax_gradient(Backward& b);
void layer_norm_gradient(Backward& b);

// convolutions.cpp
void conv_gradient(Backward& b);
void conv_transpose_gradient(Backward& b);
Values decompose_conv_filter_gradient(Builder& builder, Op op);

// pooling.cpp
void pool_gradient(Backward& b);
void adaptive_pool_gradient(Backward& b);
void resize_gradient(Backward& b);
Values decompose_pool_gradient(Builder& builder, Op op);

// grid_sample.cpp, recurrent.cpp
void grid_sample_gradient(Backward& b);
void rnn_gradient(Backward& b);

// For each spatial axis of `image`, the cells of padding before it and after it.
struct Padding {
  Term starts;
  Term ends;
};
// Of an operation with a window whose kernel has these sizes.
Padding padding_of(Op op, Term image, Term kernel);

inline Dims spatial_axes(Value image) { return axis_range(1, std::ssize(image.dims()) - 1); }

}  // namespace oarlock::tensor
