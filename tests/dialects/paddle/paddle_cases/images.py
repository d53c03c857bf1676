"""Convolution, pooling, resizing, sampling and normalisation."""

from .case import NEW, OLD, case, f32, f64, given, positive, stored, weight

X = f32(2, 4, 7, 8)
LAST = f32(2, 7, 8, 4)
VOLUME = f32(1, 2, 4, 5, 6)

for options in (
    "padding=1",
    "stride=[2, 1], padding=[1, 0, 2, 1]",
    "dilation=2, padding=[2, 1]",
    "stride=2, padding='SAME'",
    "dilation=2, padding='SAME'",
    "padding='VALID'",
):
    case(f"F.conv2d(x, w, b, {options})", x=X, w=weight(6, 4, 3, 2), b=weight(6))
    case(f"F.conv2d_transpose(x, w, {options})", x=X, w=weight(4, 3, 3, 2))
case("F.conv2d(x, w, groups=2)", x=X, w=f32(6, 2, 3, 3))
case("F.conv2d(x, w)", x=f64(1, 2, 4, 4), w=f64(3, 2, 1, 1))
case("F.conv2d(x, w, b, groups=4, padding=1)", x=X, w=weight(8, 1, 3, 3), b=weight(8))
case("F.conv2d(x, w, data_format='NHWC')", x=LAST, w=weight(6, 4, 3, 3))
case("F.conv1d(x, w, stride=2, padding=1)", x=f32(2, 3, 9), w=weight(4, 3, 3))
case("F.conv3d(x, w, stride=[1, 2, 1], padding=1)", x=VOLUME, w=weight(3, 2, 2, 3, 3))
case("F.conv3d(x, w, data_format='NDHWC')", x=VOLUME, w=weight(3, 6, 2, 3, 3))
case("F.conv2d_transpose(x, w, stride=2, groups=2, output_padding=1)", x=X, w=weight(4, 3, 3, 3))
case("F.conv2d_transpose(x, w, stride=2, groups=4, padding=1)", x=X, w=weight(4, 1, 4, 4))
case("F.conv2d_transpose(x, w, stride=2, output_size=[16, 17])", x=X, w=weight(4, 3, 3, 3))
case("F.conv2d_transpose(x, w, stride=2, data_format='NHWC')", x=LAST, w=weight(4, 3, 2, 2))
case("F.conv1d_transpose(x, w, stride=3)", x=f32(2, 3, 5), w=weight(3, 2, 4))
case("F.conv3d_transpose(x, w, stride=2, padding=1)", x=VOLUME, w=weight(2, 3, 3, 2, 3))
DEFORM = {"x": f32(2, 4, 5, 6), "o": f32(2, 24, 5, 4), "w": weight(6, 2, 3, 2)}
WINDOW = "stride=[1, 2], padding=1, deformable_groups=2, groups=2"
case(f"V.deform_conv2d(x, o, w, {WINDOW})", **DEFORM)
case(f"V.deform_conv2d(x, o, w, {WINDOW}, mask=m)", **DEFORM, m=positive(2, 12, 5, 4))
case(
    "V.deform_conv2d(x, o, w, padding=2, dilation=2, mask=m)",
    x=f32(2, 4, 5, 6),
    o=f32(2, 18, 5, 6),
    w=weight(6, 4, 3, 3),
    m=positive(2, 9, 5, 6),
)

for options in (
    "2",
    "3, 2, 1",
    "[3, 2], [2, 3], [1, 0, 0, 1]",
    "3, 2, 1, ceil_mode=True",
    "2, 2, ceil_mode=True",
    "3, 2, 'SAME'",
    "3, 1, [0, 2, 1, 0]",
    "3, 1, 'VALID'",
):
    case(f"F.max_pool2d(x, {options}), F.avg_pool2d(x, {options})", x=X)
    case(f"F.avg_pool2d(x, {options}, exclusive=False)", x=X)
case("F.max_pool2d(x, 2, data_format='NHWC'), F.adaptive_avg_pool2d(x, 3, 'NHWC')", x=LAST)
case("F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, [3, 5])", x=X)
case("F.adaptive_avg_pool2d(x, [1, None])", x=X, open_dims=False)
case("F.adaptive_max_pool2d(x, 1), F.adaptive_max_pool2d(x, [3, 5], True)", x=X)
case("F.max_pool2d(x, 3, 2, 1, True)", x=X)
case("F.max_pool1d(x, 2), F.avg_pool1d(x, 3, 1, 1), F.adaptive_avg_pool1d(x, 4)", x=f32(2, 3, 9))
case("F.max_pool3d(x, 2), F.avg_pool3d(x, 3, 2, 1), F.adaptive_avg_pool3d(x, 2)", x=VOLUME)
case("F.max_pool3d(x, 2, return_mask=True), F.adaptive_max_pool3d(x, 3, True)", x=VOLUME)
case("F.max_unpool2d(*F.max_pool2d(x, 2, return_mask=True), 2)", x=f32(2, 3, 4, 6), open_dims=False)
case(
    "F.max_unpool3d(*F.max_pool3d(x, 2, return_mask=True), 2)",
    x=f32(1, 2, 4, 4, 6),
    open_dims=False,
)
case("F.lp_pool2d(x, 2.0, 2), F.lp_pool2d(x, 3.0, 3, 2, 1)", x=positive(2, 3, 5, 6), only=NEW)
case(
    "legacy('pool2d', {'X': x}, pooling_type='max', ksize=[2, 2], global_pooling=True)",
    x=X,
    only=OLD,
)

for mode in (
    "'nearest'",
    "'bilinear'",
    "'bilinear', align_mode=1",
    "'bilinear', align_corners=True",
    "'bicubic'",
    "'bicubic', align_corners=True",
):
    case(f"F.interpolate(x, [10, 5], None, {mode}), F.interpolate(x, [1, 8], None, {mode})", x=X)
    case(f"F.interpolate(x, None, 2, {mode}), F.interpolate(x, None, [1.7, 0.6], {mode})", x=X)
case(
    "F.interpolate(x, s), F.interpolate(x, [s[0], 4], mode='bilinear')",
    x=X,
    s=given([9, 3], "int32"),
)
case("F.interpolate(x, P.shape(y)[2:], mode='bilinear')", x=X, y=f32(1, 1, 9, 11))
case("F.interpolate(x, None, P.full([2], 1.5), 'bilinear')", x=X)
case("F.interpolate(x, [3, 9], mode='bilinear', data_format='NHWC')", x=LAST)
case("F.interpolate(x, None, s, 'bilinear', True)", x=X, s=given([1.5, 0.7]))
case("F.interpolate(x, [3, 4], mode='area')", x=X)
case("F.interpolate(x, [9], mode='linear', data_format='NCW')", x=f32(2, 3, 5))
case("F.interpolate(x, [3, 7, 9], mode='trilinear', data_format='NCDHW')", x=VOLUME)
case("F.interpolate(x, None, 2, data_format='NCDHW')", x=VOLUME)
for kind in ("nearest", "bilinear"):
    method = f"interp_method='{kind}'"
    case(f"legacy('{kind}_interp_v2', {{'X': x}}, out_h=9, out_w=5, {method})", x=X, only=OLD)
    case(
        f"legacy('{kind}_interp', {{'X': x}}, scale=1.7, align_corners=False, {method})",
        x=X,
        only=OLD,
    )
GRID = f32(2, 3, 5, 2, low=-1.6, high=1.6)
for mode in ("bilinear", "nearest"):
    for padding in ("zeros", "border", "reflection"):
        call = f"F.grid_sample(x, g, '{mode}', '{padding}'"
        case(f"{call}, True), {call}, False)", x=X, g=GRID)
case("F.grid_sample(x, g, 'nearest')", x=f32(1, 1, 3, 3), g=given([[[[-0.5, 0.5], [0.5, -0.5]]]]))
case("F.grid_sample(x, g)", x=VOLUME, g=f32(1, 2, 3, 2, 3, low=-1.2, high=1.2))
case(
    "F.affine_grid(t, [2, 1, 3, 4]), F.affine_grid(t, s, False)",
    t=f32(2, 2, 3),
    s=given([2, 1, 3, 4], "int32"),
)
case("F.affine_grid(t, [2, 1, 2, 3, 4], False)", t=f32(2, 3, 4), open_dims=False)

AFFINE = {"w": weight(4), "b": weight(4)}
STATISTICS = {"m": weight(4), "v": stored(positive(4)), **AFFINE}
case("F.batch_norm(x, m, v, w, b, epsilon=0.001)", x=X, **STATISTICS)
case("F.batch_norm(x, m, v, w, b, data_format='NHWC')", x=LAST, **STATISTICS)
case("F.batch_norm(x, m, v, w, b)", x=f32(3, 4), **STATISTICS)
case("F.batch_norm(x, m, v, w, b, data_format='NCL')", x=f32(3, 4, 5), **STATISTICS)
case("F.batch_norm(x, m, v, None, None)", x=X, m=weight(4), v=stored(positive(4)), only=NEW)
case("F.batch_norm(x, m, v, w, b, use_global_stats=False)", x=X, **STATISTICS, only=NEW)
case("F.layer_norm(x, 4, w, b), F.layer_norm(x, [8, 4], epsilon=0.001)", x=LAST, **AFFINE)
case("F.layer_norm(x, [2, 2], w, b)", x=f32(3, 2, 2), **AFFINE)
case("evaluated(nn.GroupNorm(2, 4))(x)", x=X)
case("F.group_norm(x, 2, 0.01, w, b), F.group_norm(x, 4)", x=X, **AFFINE, only=NEW)
case("F.group_norm(x, 2, 0.01, w, b, 'NHWC')", x=LAST, **AFFINE, only=NEW)
case("F.instance_norm(x, weight=w, bias=b), F.instance_norm(x, eps=0.1)", x=X, **AFFINE)
case("F.instance_norm(x, weight=w, bias=b, data_format='NCL')", x=f32(2, 4, 6), **AFFINE)
case("F.local_response_norm(x, 3, 0.1)", x=X, open_dims=False)
case("legacy('lrn', {'X': x}, 'Out _MidOut', n=3, alpha=0.1)", x=X, only=OLD)
case(
    "legacy('affine_channel', {'X': x, 'Scale': w, 'Bias': b}, data_layout='NCHW')",
    x=X,
    **AFFINE,
    only=OLD,
)
case("C.affine_channel(x, w, b, 'NHWC')", x=LAST, **AFFINE, only=NEW)
case("nn.SpectralNorm([2, 4, 7, 8], 1, 2)(x)", x=X)
case("F.avg_pool2d(x, 3, 2, [0, 2, 1, 0], ceil_mode=True, exclusive=False)", x=X)
case("F.interpolate(x, None, 1.1), F.interpolate(x, None, 0.7, 'bilinear')", x=f32(1, 1, 10, 30))

for size, kernel, u in ((3, None, 0.3), ([5, 2], None, 0.9), ([4, 3], [2, 4], 0.6), (1, None, 0.5)):
    case(f"F.fractional_max_pool2d(x, {size}, {kernel}, {u}, True)", x=f32(2, 2, 11, 9), only=NEW)
case("F.fractional_max_pool2d(P.floor(x), 7, None, 0.1, True)", x=f32(1, 2, 25, 7), only=NEW)
case("nn.FractionalMaxPool3D([2, 3, 4], None, 0.7, True)(x)", x=f32(1, 2, 5, 7, 9), only=NEW)
case("nn.FractionalMaxPool3D(3, 2, 0.4)(x)", x=f32(2, 1, 5, 7, 9), only=NEW)
for mode in ("bilinear", "bicubic"):
    for size in ("[4, 13]", "[5, 1], align_corners=True", "scale_factor=[0.4, 1.7]"):
        source = f"F.interpolate(x, {size}, mode='{mode}', antialias=True)"
        case(source, x=f32(2, 2, 11, 9), only=NEW)
