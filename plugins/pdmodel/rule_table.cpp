// The legacy operators that are one `paddle` operator under other names. A rule reads
//
//   legacy_name [paddle_name] (operand, ...; attribute, ...) result, ...
//
// with operands and results in the `paddle` operator's order. `(X)` and `Out` may be left out.
//
//   Slot  Slot*  _   one variable, a list of them, or nothing
//   A|B*|@attribute  an operand with several sources: the first that is present
//   ~Slot            a result that only training updates
//   name<legacy_name:kind=fallback
//                    an attribute; the kind follows from the fallback where it is left out
//
// Fallbacks are those of the legacy operator, which often differ from PIR's. Attributes that a rule
// does not name tune kernels or serve training. expansions.cpp holds what no rule can say.
#include "rule.hpp"

namespace oarlock::pdmodel {
namespace {

#define CONV(one, zero, layout)                        \
  "strides=" one ", paddings=" zero ", dilations=" one \
  ", groups=1, padding_algorithm="                     \
  "EXPLICIT, data_format=" layout
#define CONV2D CONV("[1 1]", "[0 0]", "NCHW")
#define CONV3D CONV("[1 1 1]", "[0 0 0]", "NCDHW")
#define POOL                                                                              \
  "ceil_mode=false, exclusive=true, pooling_type:string, global_pooling=false, adaptive=" \
  "false, padding_algorithm=EXPLICIT"
#define INTERP(method)                                                                         \
  "(X, OutSize, SizeTensor*, Scale; data_format<data_layout=NCHW, out_d=0, out_h=0, out_w=0, " \
  "scale:floats=[], interp_method=" method ", align_corners=true, align_mode=1)"
#define BATCH_NORM                                                                        \
  "(X, Mean, Variance, Scale, Bias; is_test=false, momentum=0.9, epsilon=1.0e-5, "        \
  "data_format<data_layout=NCHW, use_global_stats=false, trainable_statistics=false) Y, " \
  "~MeanOut, ~VarianceOut, ~SavedMean, ~SavedVariance, ~ReserveSpace"
#define NMS                                                                          \
  "(BBoxes, Scores, RoisNum; score_threshold:float, nms_top_k:int, keep_top_k:int, " \
  "nms_threshold=0.3, normalized=true, nms_eta=1.0, background_label=0) Out, Index, NmsRoisNum"
#define LINEAR_QUANT                                                                           \
  "(X, Scale, ZeroPoint, _, _; quant_axis=0, bit_length=8, qmin:int, qmax:int, round_type=0, " \
  "is_test=true, only_observer=false) Y, ~OutState, ~OutAccum, ~OutScale"
#define MOVING_QUANT                                                                     \
  "(X, InScale, _, _; moving_rate=0.9, bit_length=8, is_test=false, round_type=1) Out, " \
  "~OutScale, ~OutState, ~OutAccum"
#define SHAPE "ShapeTensor|ShapeTensorList*|@shape:longs"
#define BOUNDS "StartsTensor|StartsTensorList*|@starts=[], EndsTensor|EndsTensorList*|@ends=[]"
#define STEPS                                                                             \
  "StartsTensorList*|@starts:longs=[], EndsTensorList*|@ends:longs=[], StepsTensorList*|" \
  "@steps:longs=[]; axes:longs=[], decrease_axes:longs=[], none_axes:longs=[]"
#define ROI "X, ROIs, RoisNum; pooled_height=1, pooled_width=1, spatial_scale=1.0"
#define FUSED_BLOCK "pre_layer_norm=false, is_test=false, add_residual=true, ring_id=-1"
#define DEFORMABLE \
  "strides=[1 1], paddings=[0 0], dilations=[1 1], deformable_groups=1, groups=1, im2col_step=64"

// clang-format off
// NOLINTBEGIN(bugprone-suspicious-missing-comma)
constexpr std::string_view kRules[] = {
    // Functions of one tensor.
    "abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "ceil", "cos", "cosh", "digamma",
    "erf", "erfinv", "exp", "expm1", "floor", "lgamma", "log", "log10", "log1p", "log2",
    "reciprocal", "round", "rsqrt", "sign", "sin", "sinh", "sqrt", "square", "tan", "tanh", "trunc",
    "logical_not", "bitwise_not", "isfinite_v2 isfinite", "isinf_v2 isinf", "isnan_v2 isnan",
    "assign", "share_data", "is_empty", "angle", "conj", "real", "imag", "as_complex",
    "as_real", "i0(x) out", "i0e(x) out", "i1(x) out", "i1e(x) out", "polygamma(x; n:int) out",
    "cast(X; dtype<out_dtype:dtype)",
    "clip(X, Min|@min:float, Max|@max:float)",
    "increment(X; value<step=1.0)",
    "logit(X; eps=1.0e-6)",
    "pow(X; y<factor=1.0)",
    "scale(X, ScaleTensor|@scale=1.0; bias=0.0, bias_after_scale=true)",

    // Activations. Paddle ignores the attributes of hard_swish, relu6 and swish.
    "relu", "relu6", "sigmoid", "silu", "swish", "logsigmoid", "softsign", "tanh_shrink",
    "hard_swish hardswish",
    "brelu hardtanh(X; t_min=0.0, t_max=24.0)",
    "celu(X; alpha=1.0)",
    "elu(X; alpha=1.0)",
    "gelu(X; approximate=false)",
    "hard_shrink hardshrink(X; threshold=0.5)",
    "hard_sigmoid hardsigmoid(X; slope=0.2, offset=0.5)",
    "leaky_relu(X; negative_slope<alpha=0.02)",
    "log_softmax(X; axis=-1)",
    "maxout(X; groups:int, axis=1)",
    "mish(X; lambda<threshold=20.0)",
    "prelu(X, Alpha; data_format=NCHW, mode=all)",
    "rrelu(X; lower=0.125, upper=0.33333334, is_test=false) Out, ~Noise",
    "selu(X; scale=1.050701, alpha=1.6732632)",
    "soft_relu(X; threshold=40.0)",
    "softmax(X; axis=-1)",
    "softplus(X; beta=1.0, threshold=20.0)",
    "softshrink(X; threshold<lambda=0.5)",
    "stanh(X; scale_a=0.67, scale_b=1.7159)",
    "thresholded_relu(X; threshold=1.0)",

    // Functions of several tensors.
    "elementwise_add add(X, Y)", "elementwise_sub subtract(X, Y)", "elementwise_mul multiply(X, Y)",
    "elementwise_div divide(X, Y)", "elementwise_floordiv floor_divide(X, Y)",
    "elementwise_mod remainder(X, Y)", "elementwise_pow(X, Y)", "elementwise_max maximum(X, Y)",
    "elementwise_min minimum(X, Y)", "elementwise_fmax fmax(X, Y)", "elementwise_fmin fmin(X, Y)",
    "elementwise_heaviside heaviside(X, Y)", "grad_add add(X, Y)", "minus subtract(X, Y)",
    "equal(X, Y)", "not_equal(X, Y)", "less_than(X, Y)", "less_equal(X, Y)", "greater_than(X, Y)",
    "greater_equal(X, Y)", "equal_all(X, Y)", "logical_and(X, Y)", "logical_or(X, Y)",
    "logical_xor(X, Y)", "bitwise_and(X, Y)", "bitwise_or(X, Y)", "bitwise_xor(X, Y)",
    "atan2(X1, X2)", "complex(X, Y)", "lerp(X, Y, Weight)", "nextafter(x, y) out", "sum add_n(X*)",
    "where(Condition, X, Y)",
    "allclose(Input, Other, Rtol|@rtol:float=1e-5, Atol|@atol:float=1e-8; equal_nan=false)",
    "isclose(Input, Other, Rtol|@rtol:float=1e-5, Atol|@atol:float=1e-8; equal_nan=false)",
    "label_smooth(X, PriorDist; epsilon=0.0)",

    // New tensors.
    "assign_value(; shape=[], dtype:dtype)",
    "empty(" SHAPE "; dtype:dtype=float32)",
    "eye(@num_rows:long, @num_columns:long=-1; dtype:dtype=float32)",
    "fill_any_like full_like(X, @value=0.0; dtype:dtype)",
    "fill_any fill(X, @value=0.0)",
    "fill_zeros_like full_like(X, @value=0.0)",
    "fill_constant full_with_tensor(ValueTensor, " SHAPE "; dtype:dtype=float32)",
    "fill_constant_batch_size_like full_batch_size_like(Input; shape:ints, dtype:dtype=float32, "
        "value=0.0, input_dim_idx=0, output_dim_idx=0)",
    "gaussian_random gaussian(" SHAPE "; mean=0.0, std=1.0, seed=0, dtype:dtype=float32)",
    "uniform_random uniform(" SHAPE ", @min=-1.0, @max=1.0; dtype:dtype=float32, seed=0)",
    "randint(" SHAPE "; low:int, high:int, dtype:dtype=int64)",
    "linspace(Start, Stop, Num; dtype:dtype)",
    "logspace(Start, Stop, Num, Base; dtype:dtype)",
    "meshgrid(X*) Out*",
    "one_hot_v2 one_hot(X, depth_tensor|@depth=-1)",
    "one_hot(X, depth_tensor|@depth=-1)",
    "range arange(Start, End, Step)",
    "sequence_mask(X, MaxLenTensor|@maxlen=-1; out_dtype:dtype) Y",
    "tril_indices(; rows=0, cols=0, offset=0, dtype:dtype=int64) out",
    "triu_indices(; row=0, col=0, offset=0, dtype:dtype=int64) out",

    // Shapes and movement.
    "shape(Input)", "size numel(Input)",
    "broadcast_tensors(X*) Out*",
    "channel_shuffle(X; groups:int, data_format=NCHW)",
    "shuffle_channel(X; group=1)",
    "concat(X*, AxisTensor|@axis=0)",
    "crop_tensor crop(X, Shape|ShapeTensor*|@shape=[], Offsets|OffsetsTensor*|@offsets=[])",
    "diag_v2 diag(X; offset=0, padding_value=0.0)",
    "diag(Diagonal)",
    "diag_embed(Input; offset=0, dim1=-2, dim2=-1)",
    "diagonal(Input; offset=0, axis1=0, axis2=1)",
    "expand_v2 expand(X, Shape|expand_shapes_tensor*|@shape=[])",
    "expand_as_v2 expand_as(X, Y|target_tensor; target_shape=[])",
    "expand_as(X, target_tensor)",
    "tile(X, RepeatTimes|repeat_times_tensor*|@repeat_times=[])",
    "expand tile(X, ExpandTimes|expand_times_tensor*|@expand_times=[])",
    "flatten_contiguous_range flatten(X; start_axis=1, stop_axis=1)",
    "flip(X; axis:ints)",
    "reverse(X, @axis:ints)",
    "fold(X; output_sizes:ints, kernel_sizes:ints, strides:ints, paddings:ints, dilations:ints) Y",
    "unfold(X; kernel_sizes:ints, strides:ints, paddings:ints, dilations:ints) Y",
    "frame(X; frame_length:int, hop_length:int, axis=-1)",
    "overlap_add(X; hop_length:int, axis=-1)",
    "pad(X, @pad_value=0.0; paddings:ints)",
    "pad3d(X, Paddings|@paddings:ints; mode=constant, pad_value<value=0.0, data_format=NCDHW)",
    "pad2d pad3d(X, Paddings|@paddings:ints; mode=constant, pad_value=0.0, data_format=NCHW)",
    "pixel_shuffle(X; upscale_factor=1, data_format=NCHW)",
    "pixel_unshuffle(X; downscale_factor=1, data_format=NCHW)",
    "repeat_interleave(X; repeats<Repeats=0, axis<dim=0)",
    "repeat_interleave repeat_interleave_with_tensor_index(X, RepeatsTensor; axis<dim=0)",
    "reshape2 reshape(X, ShapeTensor*|Shape|@shape=[])",
    "reshape(X, ShapeTensor*|Shape|@shape=[])",
    "roll(X, ShiftsTensor|@shifts:longs=[]; axis:longs=[])",
    "split(X, SectionsTensorList*|@sections=[], AxisTensor|@axis=0) Out*",
    "split split_with_num(X, AxisTensor|@axis=0; num=0) Out*",
    "squeeze2 squeeze(X, @axes=[])",
    "squeeze(X, @axes=[])",
    "stack(X*; axis=0) Y",
    "temporal_shift(X; seg_num:int, shift_ratio=0.25, data_format=NCHW)",
    "transpose2 transpose(X; perm<axis:ints)",
    "transpose(X; perm<axis:ints)",
    "tril_triu tril(X; diagonal=0)",
    "tril_triu triu(X; diagonal=0)",
    "unbind(X; axis=0) Out*",
    "unsqueeze2 unsqueeze(X, AxesTensorList*|AxesTensor|@axes=[])",
    "unsqueeze(X, AxesTensorList*|AxesTensor|@axes=[])",
    "unstack(X; axis=0, num=0) Y*",

    // Indexing.
    "fill_diagonal(X; value=0.0, offset=0, wrap=false)",
    "fill_diagonal_tensor(X, Y; offset:long=0, dim1=0, dim2=1)",
    "gather(X, Index, Axis|@axis=0)",
    "gather_nd(X, Index)",
    "gather_tree(Ids, Parents)",
    "index_add(X, Index, AddValue; axis=0)",
    "index_put(x, indices*, value; accumulate=false) out",
    "index_sample(X, Index)",
    "index_select(X, Index; axis<dim=0)",
    "lookup_table_v2 embedding(Ids, W; padding_idx:long=-1)",
    "lookup_table embedding(Ids, W; padding_idx:long=-1)",
    "masked_select(X, Mask) Y",
    "multiplex(X*, Ids)",
    "put_along_axis(Input, Index, Value; axis<Axis:int, reduce<Reduce=assign, "
        "include_self<Include_self=true) Result",
    "scatter(X, Ids, Updates; overwrite=true)",
    "scatter_nd_add(X, Index, Updates)",
    "searchsorted(SortedSequence, Values; out_int32=false, right=false)",
    "set_value(Input, " STEPS ", shape:longs=[])",
    "set_value set_value_with_tensor(Input, ValueTensor, " STEPS ")",
    "shard_index(X; index_num:int, nshards:int, shard_id:int, ignore_value=-1)",
    "slice(Input, " BOUNDS "; axes=[], infer_flags=[], decrease_axis=[])",
    "slice slice_array(Input, " BOUNDS ")",
    "slice slice_array_dense(Input, StartsTensor|StartsTensorList*|@starts=[])",
    "strided_slice(Input, " BOUNDS ", StridesTensor|StridesTensorList*|@strides=[]; axes=[])",
    "take_along_axis(Input, Index; axis<Axis:int) Result",
    "where_index nonzero(Condition)",

    // Reductions, scans and sorting.
    "reduce_sum sum(X, @dim=[0]; dtype<out_dtype:dtype, keepdim<keep_dim=false)",
    "reduce_mean mean(X, @dim=[0]; keepdim<keep_dim=false)",
    "reduce_max max(X, @dim=[0]; keepdim<keep_dim=false)",
    "reduce_min min(X, @dim=[0]; keepdim<keep_dim=false)",
    "reduce_prod prod(X, @dim=[0]; keepdim<keep_dim=false, reduce_all=false)",
    "reduce_all all(X; axis<dim=[0], keepdim<keep_dim=false)",
    "reduce_any any(X; axis<dim=[0], keepdim<keep_dim=false)",
    "reduce_amax amax(X; axis<dim=[0], keepdim<keep_dim=false)",
    "reduce_amin amin(X; axis<dim=[0], keepdim<keep_dim=false)",
    "frobenius_norm(X, @dim=[0]; keep_dim=false, reduce_all=false)",
    "logsumexp(X; axis=[0], keepdim=false, reduce_all=false)",
    "mean mean_all", "l1_norm", "squared_l2_norm",
    "arg_max argmax(X, @axis:long=0; keepdims=false, flatten=false, dtype:dtype=int64)",
    "arg_min argmin(X, @axis:long=0; keepdims=false, flatten=false, dtype:dtype=int64)",
    "argsort(X; axis=-1, descending=false) Out, Indices",
    "bincount(X, Weights, @minlength=0)",
    "clip_by_norm(X; max_norm:float)",
    "cummax(x; axis=-1, dtype:dtype=int64) out, indices",
    "cummin(x; axis=-1, dtype:dtype=int64) out, indices",
    "cumprod(X; dim:int)",
    "cumsum(X, @axis=-1; flatten=false, exclusive=false, reverse=false)",
    "dist(X, Y; p=2.0)",
    "histogram(X, _; bins:long=100, min=0, max=0)",
    "kthvalue(X; k=1, axis=-1, keepdim=false) Out, Indices",
    "logcumsumexp(X; axis=-1, flatten=false, exclusive=false, reverse=false)",
    "mode(X; axis=-1, keepdim=false) Out, Indices",
    "nanmedian(X; axis=[], keepdim=true) Out, MedianIndex",
    "norm(X; axis:int, epsilon=1.0e-10, is_test=false) Out, Norm",
    "p_norm(X; porder=2.0, axis=-1, epsilon=1.0e-12, keepdim=false, asvector=false)",
    "renorm(X; p:float, axis:int, max_norm:float)",
    "segment_pool(X, SegmentIds; pooltype=SUM) Out, ~SummedIds",
    "top_k_v2 topk(X, K|@k=1; axis=-1, largest=true, sorted=true) Out, Indices",
    "top_k topk(X, K|@k=1) Out, Indices",
    "trace(Input; offset=0, axis1=0, axis2=1)",
    "unique(X; return_index=false, return_inverse=false, return_counts=false, axis=[], "
        "dtype:dtype=int64, is_sorted=false) Out, Indices, Index, Counts",
    "unique_consecutive(X; return_inverse=false, return_counts=false, axis=[], dtype:dtype=int64) "
        "Out, Index, Counts",

    // Matrices.
    "matmul_v2 matmul(X, Y; transpose_x<trans_x=false, transpose_y<trans_y=false)",
    "matmul(X, Y; transpose_x<transpose_X=false, transpose_y<transpose_Y=false)",
    "bmm(X, Y)", "dot(X, Y)", "kron(X, Y)", "multi_dot(X*)", "mv(X, Vec)", "solve(X, Y)",
    "determinant det(Input)", "inverse(Input) Output", "slogdeterminant slogdet(Input)",
    "addmm(Input, X, Y; beta<Beta=1.0, alpha<Alpha=1.0)",
    "bilinear_tensor_product bilinear(X, Y, Weight, Bias)",
    "cholesky(X; upper=false)",
    "cross(X, Y; axis<dim=9)",
    "einsum(Operands*; equation:string) Out, ~InnerCache*, ~XShape*",
    "matrix_power(X; n:int)",
    "spectral_norm(Weight, U, V; dim=0, power_iters=1, eps=1.0e-12)",

    // Convolution, pooling and resizing.
    "conv2d(Input, Filter; " CONV2D ") Output",
    "depthwise_conv2d(Input, Filter; " CONV2D ") Output",
    "conv3d(Input, Filter; " CONV3D ") Output",
    "conv2d_transpose(Input, Filter, @output_size=[]; output_padding=[], " CONV2D ") Output",
    "depthwise_conv2d_transpose(Input, Filter, @output_size=[]; output_padding=[], " CONV2D
        ") Output",
    "conv3d_transpose(Input, Filter; output_size=[], output_padding=[], " CONV3D ") Output",
    "deformable_conv(Input, Offset, Filter, Mask; " DEFORMABLE ") Output",
    "deformable_conv_v1 deformable_conv(Input, Offset, Filter, _; " DEFORMABLE ") Output",
    "pool2d(X, @ksize:ints; strides=[1 1], paddings=[0 0], data_format=NCHW, " POOL ")",
    "pool3d(X; kernel_size<ksize:ints, strides=[1 1 1], paddings=[0 0 0], data_format=NCDHW, " POOL
        ")",
    "max_pool2d_with_index(X; kernel_size<ksize:ints, strides=[1 1], paddings=[0 0], "
        "global_pooling=false, adaptive=false) Out, Mask",
    "max_pool3d_with_index(X; kernel_size<ksize:ints, strides=[1 1 1], paddings=[0 0 0], "
        "global_pooling=false, adaptive=false) Out, Mask",
    "unpool(X, Indices, @output_size=[0 0]; ksize:ints, strides=[1 1], padding<paddings=[0 0], "
        "data_format=NCHW)",
    "unpool3d(X, Indices; ksize:ints, strides=[1 1 1], paddings=[0 0 0], output_size=[0 0 0], "
        "data_format=NCDHW)",
    "nearest_interp_v2 nearest_interp" INTERP("nearest"), "nearest_interp" INTERP("nearest"),
    "linear_interp_v2 linear_interp" INTERP("linear"), "linear_interp" INTERP("linear"),
    "bilinear_interp_v2 bilinear_interp" INTERP("bilinear"), "bilinear_interp" INTERP("bilinear"),
    "bicubic_interp_v2 bicubic_interp" INTERP("bicubic"), "bicubic_interp" INTERP("bicubic"),
    "trilinear_interp_v2 trilinear_interp" INTERP("trilinear"),
    "trilinear_interp" INTERP("trilinear"),
    "affine_grid(Theta, OutputShape|@output_shape=[]; align_corners=true) Output",
    "grid_sampler grid_sample(X, Grid; mode=bilinear, padding_mode=zeros, align_corners=true) "
        "Output",

    // Normalisation and other layers.
    "batch_norm" BATCH_NORM,
    "sync_batch_norm batch_norm" BATCH_NORM,
    "affine_channel(X, Scale, Bias; data_layout=NCHW)",
    "group_norm(X, Scale, Bias; epsilon=1.0e-5, groups=-1, data_format<data_layout=NCHW) "
        "Y, Mean, Variance",
    "instance_norm(X, Scale, Bias; epsilon=1.0e-5) Y, ~SavedMean, ~SavedVariance",
    "layer_norm(X, Scale, Bias; epsilon=1.0e-5, begin_norm_axis=1) Y, Mean, Variance",
    "lrn(X; n=5, k=2.0, alpha=0.0001, beta=0.75, data_format=NCHW) Out, ~MidOut",
    "add_position_encoding(X; alpha=1.0, beta=1.0)",
    "dropout(X, _, @dropout_prob=0.5; is_test=false, "
        "mode<dropout_implementation=downgrade_in_infer) Out, ~Mask",
    "softmax_with_cross_entropy cross_entropy_with_softmax(Logits, Label; soft_label=false, "
        "use_softmax=true, numeric_stable_mode=true, ignore_index=-100, axis=-1) Softmax, Loss",
    "sigmoid_cross_entropy_with_logits(X, Label, pos_weight; normalize=false, ignore_index=-100)",
    "bce_loss(X, Label)",
    "huber_loss(X, Y; delta:float) Out, Residual",
    "kldiv_loss(X, Target; reduction=mean) Loss",
    "log_loss(Predicted, Labels; epsilon:float) Loss",
    "nll_loss(X, Label, Weight; ignore_index:long=-100, reduction=mean) Out, Total_weight",

    // Fused layers.
    "fused_attention(X, LnScale, LnBias, QKVW, QKVBias, CacheKV, SrcMask, OutLinearW, "
        "OutLinearBias, Ln2Scale, Ln2Bias; num_heads=-1, transpose_qkv_wb=false, epsilon=1.0e-5, "
        "ln_epsilon=1.0e-5, attn_dropout_rate=0.5, attn_dropout_implementation=upscale_in_train, "
        "dropout_rate=0.5, dropout_implementation=downgrade_in_infer, " FUSED_BLOCK ") "
        "~LnMean, ~LnVariance, ~LnOut, ~QKVOut, ~QKVBiasOut, ~TransposeOut2, ~QKOut, ~QKTVOut, "
        "~SoftmaxOut, ~AttnDropoutMaskOut, ~AttnDropoutOut, ~SrcMaskOut, ~FMHAOut, ~OutLinearOut, "
        "~DropoutMaskOut, ~Ln2Mean, ~Ln2Variance, ~BiasDropoutResidualOut, CacheKVOut, Y",
    "fused_feedforward(X, _, _, Linear1Weight, Linear1Bias, Linear2Weight, Linear2Bias, Ln1Scale, "
        "Ln1Bias, Ln2Scale, Ln2Bias; ln1_epsilon=1.0e-5, ln2_epsilon=1.0e-5, act_method=gelu, "
        "dropout1_prob<dropout1_rate=0.5, dropout1_implementation=downgrade_in_infer, "
        "dropout2_prob<dropout2_rate=0.5, dropout2_implementation=downgrade_in_infer, "
        FUSED_BLOCK ") Out, ~Dropout1Mask, ~Dropout2Mask, ~Ln1Mean, ~Ln1Variance, ~Ln2Mean, "
        "~Ln2Variance, ~Linear1Out, ~Ln1Out, ~Dropout1Out, ~Dropout2Out",
    "fused_bias_dropout_residual_layer_norm(X, Residual, Bias, LnScale, LnBias; dropout_rate=0.5, "
        "dropout_implementation=downgrade_in_infer, is_test=false, ln_epsilon=1.0e-5) "
        "Y, ~BiasDropoutResidualOut, ~DropoutMaskOut, ~LnMean, ~LnVariance",
    "fused_gemm_epilogue(X, Y, Bias; trans_x=false, trans_y=false, activation=none) "
        "Out, ~ReserveSpace",
    "fused_dropout_add(x, y, _; p=0.5, is_test=false, mode=upscale_in_train) out, ~seed_offset",
    "fused_softmax_mask(X, Mask)", "fused_softmax_mask_upper_triangle",
    "flash_attn(q, k, v, _, attn_mask; dropout=0.0, causal=false, return_softmax=false, "
        "is_test=false) out, ~softmax, ~softmax_lse, ~seed_offset",

    // Sequences.
    "rnn(Input, PreState*, WeightList*, SequenceLength, _; dropout_prob=0.0, is_bidirec=false, "
        "input_size=10, hidden_size=100, num_layers=1, mode=RNN_TANH, seed=0, is_test=false) "
        "Out, ~DropoutState, State*, ~Reserve",
    "gru(Input, H0, Weight, Bias; activation=tanh, gate_activation=sigmoid, is_reverse=false, "
        "origin_mode=false) ~BatchGate, ~BatchResetHiddenPrev, ~BatchHidden, Hidden",
    "gru_unit(Input, HiddenPrev, Weight, Bias; activation=2, gate_activation=1, origin_mode=false) "
        "Gate, ResetHiddenPrev, Hidden",
    "lstm(Input, H0, C0, Weight, Bias; use_peepholes=true, is_reverse=false, "
        "gate_activation=sigmoid, cell_activation=tanh, candidate_activation=tanh) "
        "Hidden, Cell, ~BatchGate, ~BatchCellPreAct",
    "crf_decoding(Emission, Transition, Label, Length) ViterbiPath",
    "viterbi_decode(Input, Transition, Length; include_bos_eos_tag=true) Scores, Path",
    "ctc_align(Input, InputLength; blank=0, merge_repeated=true, padding_value=0) "
        "Output, OutputLength",
    "im2sequence(X, Y; kernels:ints, strides=[1 1], paddings=[0 0 0 0], out_stride=[1 1])",
    "lod_reset(X, Y; target_lod=[], append=false)",
    "row_conv(X, Filter)",
    "sequence_concat(X*)",
    "sequence_conv(X, PaddingData, Filter; context_length<contextLength:int, "
        "padding_trainable<paddingTrainable=false, context_start<contextStart=0, "
        "context_stride<contextStride=1)",
    "sequence_expand(X, Y; ref_level=-1)",
    "sequence_expand_as(X, Y)",
    "sequence_pad(X, PadValue; padded_length=-1) Out, Length",
    "sequence_pool(X; pooltype=AVERAGE, pad_value=0.0) Out, ~MaxIndex",
    "sequence_reshape(X; new_dim:int)",
    "sequence_reverse(X) Y",
    "sequence_softmax",
    "sequence_unpad(X, Length)",

    // Tensor arrays.
    "lod_array_length array_length",
    "read_from_array array_read(X, I)",
    "tensor_array_to_tensor array_to_tensor(X; axis=0, use_stack=false) Out, OutIndex",

    // Detection.
    "anchor_generator(Input; anchor_sizes:floats, aspect_ratios:floats, variances:floats, "
        "stride=[16.0 16.0], offset=0.5) Anchors, Variances",
    "box_clip(Input, ImInfo) Output",
    "box_coder(PriorBox, PriorBoxVar, TargetBox; code_type=encode_center_size, "
        "box_normalized=true, axis=0, variance:floats=[]) OutputBox",
    "collect_fpn_proposals(MultiLevelRois*, MultiLevelScores*, MultiLevelRoIsNum*; "
        "post_nms_topn<post_nms_topN:int) FpnRois, RoisNum",
    "density_prior_box(Input, Image; variances:floats, clip=true, flatten_to_2d=false, step_w=0.0, "
        "step_h=0.0, offset=0.5, fixed_sizes:floats=[], fixed_ratios:floats=[], densities=[]) "
        "Boxes, Variances",
    "distribute_fpn_proposals(FpnRois, RoisNum; min_level:int, max_level:int, refer_level:int, "
        "refer_scale:int, pixel_offset=true) MultiFpnRois*, MultiLevelRoIsNum*, RestoreIndex",
    "generate_proposals_v2 generate_proposals(Scores, BboxDeltas, ImShape, Anchors, Variances; "
        "pre_nms_top_n<pre_nms_topN:int, post_nms_top_n<post_nms_topN:int, nms_thresh:float, "
        "min_size:float, eta:float, pixel_offset=true) RpnRois, RpnRoiProbs, RpnRoisNum",
    "iou_similarity(X, Y; box_normalized=true)",
    "matrix_nms(BBoxes, Scores; score_threshold:float, nms_top_k:int, keep_top_k:int, "
        "post_threshold=0.0, use_gaussian=false, gaussian_sigma=2.0, background_label=0, "
        "normalized=true) Out, Index, RoisNum",
    "multiclass_nms3" NMS, "multiclass_nms2 multiclass_nms3" NMS,
    "multiclass_nms multiclass_nms3" NMS,
    "nms(Boxes; threshold<iou_threshold=1.0) KeepBoxesIdxs",
    "prior_box(Input, Image; min_sizes:floats, max_sizes:floats=[], aspect_ratios:floats=[], "
        "variances:floats=[], flip=true, clip=true, step_w=0.0, step_h=0.0, offset=0.5, "
        "min_max_aspect_ratios_order=false) Boxes, Variances",
    "psroi_pool(" ROI ", output_channels=1)",
    "roi_align(" ROI ", sampling_ratio=-1, aligned=false)",
    "roi_pool(" ROI ") Out, ~Argmax",
    "yolo_box(X, ImgSize; anchors=[], class_num=1, conf_thresh=0.01, downsample_ratio=32, "
        "clip_bbox=true, scale_x_y=1.0, iou_aware=false, iou_aware_factor=0.5) Boxes, Scores",

    // Quantisation.
    "quantize_linear" LINEAR_QUANT,
    "dequantize_linear" LINEAR_QUANT,
    "dequantize_abs_max(X, Scale; max_range:float)",
    "fake_dequantize_max_abs(X, Scale; max_range:float)",
    "fake_channel_wise_dequantize_max_abs(X, Scales*; quant_bits=[8], quant_axis=0, "
        "x_num_col_dims=1)",
    "fake_quantize_abs_max(X; bit_length=8, round_type=1) Out, OutScale",
    "fake_quantize_dequantize_abs_max(X; bit_length=8, round_type=1) Out, OutScale",
    "fake_channel_wise_quantize_abs_max(X; bit_length=8, round_type=1, quant_axis=0, "
        "is_test=false) Out, OutScale",
    "fake_channel_wise_quantize_dequantize_abs_max(X; bit_length=8, round_type=1, quant_axis=0) "
        "Out, OutScale",
    "fake_quantize_moving_average_abs_max" MOVING_QUANT,
    "fake_quantize_dequantize_moving_average_abs_max" MOVING_QUANT,
    "fake_quantize_range_abs_max(X, InScale, _; window_size=10000, bit_length=8, is_test=false, "
        "round_type=1) Out, ~OutScale, ~OutScales",
};
// NOLINTEND(bugprone-suspicious-missing-comma)
// clang-format on

}  // namespace

std::span<const std::string_view> rule_texts() { return kRules; }

}  // namespace oarlock::pdmodel
