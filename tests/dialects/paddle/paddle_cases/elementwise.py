"""Activations, and arithmetic, comparison and logic on single elements."""

import math

from .case import NEW, OLD, Input, case, f32, f64, given, i32, i64, ints, mask, positive, weight

WIDE = given([-90, -21, -6.5, -3, -1, -0.5, -1e-4, 0, 1e-4, 0.5, 1, 1.5, 2.5, 3, 6.5, 21, 80])
SPECIAL = given([math.nan, math.inf, -math.inf, 0, -0.0, 1.5, -2])

for call in """
    relu(x) relu6(x) sigmoid(x) silu(x) swish(x) hardswish(x) hardsigmoid(x) hardsigmoid(x,0.3,0.4)
    hardtanh(x,-0.7,2.0) hardshrink(x,1.2) softshrink(x,0.7) tanhshrink(x)
    leaky_relu(x,0.1) leaky_relu(x,1.5) elu(x,0.6) celu(x,1.4) selu(x) selu(x,1.5,0.8) gelu(x)
    gelu(x,True) mish(x) softplus(x) softplus(x,2.0,3.0) softsign(x) log_sigmoid(x)
    thresholded_relu(x,0.5) softmax(x) log_softmax(x)
    """.split():
    case(f"F.{call}", x=WIDE)
    case(f"F.{call}", x=f64(2, 3))
    case(f"F.{call}", x=f32())
case("F.thresholded_relu(x, 0.5, -3.0)", x=WIDE, only=NEW)
case("F.rrelu(x, 0.1, 0.4, False)", x=WIDE, only=NEW)
case("F.hardshrink(x)", x=WIDE, only=NEW)
case("F.log_softmax(x, 0)", x=given([[0, -99], [-80, 1]]))
case("F.relu(x)", x=f32(0, 3))
case("P.stanh(x, 0.5, 2.0)", x=WIDE)
case("legacy('soft_relu', {'X': x}, threshold=4.0)", x=WIDE, only=OLD)
case("F.softmax(x, 1), F.log_softmax(x, -3)", x=f32(2, 3, 4))
case("F.prelu(x, w)", x=f32(2, 3, 4, 5), w=weight(1))
case("F.prelu(x, w)", x=f32(2, 3, 4, 5), w=weight(3))
case("F.prelu(x, w)", x=f32(2, 3), w=weight(3))
case("F.prelu(x, w, 'NHWC')", x=f32(2, 3, 4, 5), w=weight(5))
case("C.prelu(x, w, 'NCHW', 'element')", x=f32(2, 3, 4), w=weight(1, 3, 4), only=NEW)
case("F.maxout(x, 2), F.maxout(x, 3, 3)", x=f32(2, 4, 3, 6))
case("F.glu(x)", x=f32(2, 6))
case("C.swiglu(x, None), C.swiglu(x, y)", x=f32(2, 6), y=f32(2, 6), only=NEW)
case("P.logit(x, 0.1), P.logit(x)", x=given([-1, 0.01, 0.3, 0.5, 0.95, 2]))
case("F.dropout(x, 0.3, training=False)", x=f32(2, 3))
case("F.dropout(x, 0.3, training=False, mode='downscale_in_infer')", x=f32(2, 3))

for name in """
    abs sign floor ceil round trunc square exp expm1 sin cos tan atan sinh cosh tanh asinh erf neg
    frac
    """.split():
    case(f"P.{name}(x)", x=WIDE)
    case(f"P.{name}(x)", x=f64())
for name in "sqrt rsqrt reciprocal log log2 log10 log1p".split():
    case(f"P.{name}(x)", x=positive(2, 3))
case("P.asin(x), P.acos(x), P.atanh(x)", x=f32(9, low=-0.99, high=0.99))
case("P.acosh(x)", x=given([1, 1.001, 2, 50, 1e30]))
case("P.asinh(x)", x=given([-1e30, 1e30]))
case("P.round(x, 2), P.round(x, -1)", x=f32(9, low=-90, high=90), only=NEW)
case("C.rint(x)", x=WIDE, only=NEW)
case("P.abs(x), P.trunc(x), P.square(x)", x=i64(7))
case("P.sign(x), P.floor(x), P.ceil(x), P.round(x)", x=i32(7), only=NEW)
case("P.exp(x), P.log(x)", x=i32(5, low=1), only=NEW)
case("P.isnan(x), P.isinf(x), P.isfinite(x)", x=SPECIAL)
case("P.isnan(x), P.isinf(x), P.isfinite(x)", x=i32(3))
case("P.nan_to_num(x)", x=SPECIAL)
case("x**2, x**3, x**0.5, x**-1.5, x**1, x**0", x=positive(2, 3))
case("P.pow(x, 2), P.pow(x, 3)", x=i64(5))
case("P.scale(x, 1.5, 0.5), P.scale(x, 1.5, 0.5, False), x + 1, 2 - x, x / 3", x=f32(2, 3))
case("P.scale(x, 2.7, 1.6), P.scale(x, -3, 2, False), x - 1", x=i64(5))
case("x + 1", x=ints([2**53 + 1]))
case("P.scale(x, s, 1.0)", x=f32(2, 3), s=f32(1))
case("P.scale(x, s, 1.0)", x=f32(), s=f32(1))
case("P.clip(x, -0.5, 1.0), P.clip(x, min=0), P.clip(x, max=0.2)", x=f32(3, 4))
case("P.clip(x, -3, 4), P.clip(x, min=0)", x=i64(9))
case("P.clip(x, a, b)", x=f32(3, 4), a=given([-0.5]), b=given([0.7]))
case("P.increment(x + 0, 2.0)", x=i64(1))
for dtype in "bool uint8 int8 int16 int32 int64 float16 float64".split():
    case(f"P.cast(x, '{dtype}')", x=given([0, 0.4, 1.7, 33.3, 100]))
    case(
        "P.cast(x, 'float32')", x=Input((5,), dtype, 0, 100), only=NEW if dtype == "int8" else None
    )
case("P.cast(P.cast(x, 'bfloat16'), 'float32')", x=given([0, 1.5, -40, 256]))

ARITHMETIC = "add subtract multiply maximum minimum fmax fmin".split()
COMPARISONS = "equal not_equal less_than less_equal greater_than greater_equal".split()
for name in ARITHMETIC + COMPARISONS:
    case(f"P.{name}(x, y)", x=f32(2, 1, 4), y=f32(3, 1))
    case(f"P.{name}(x, y)", x=i64(2, 9, low=-2, high=2), y=i64(low=-2, high=2))
for name in ["fmax", "fmin", *COMPARISONS[2:]]:
    case(f"P.{name}(x, P.flip(x, 0))", x=SPECIAL)
case("x + y", x=f32(0, 3), y=f32(3), only=NEW)
case("x + y", x=f32(2, 3), y=f64(3), only=NEW)
case("x * y, x == y", x=mask(8), y=mask(8))
case("x == y, x != y", x=given([1e-9, 1, 1e-7, math.inf]), y=given([0, 1, 0, math.inf]), only=NEW)
case("P.divide(x, y), P.atan2(x, y), P.pow(y, x)", x=f32(2, 3), y=positive(2, 3))
case(
    "P.floor_divide(x, y), P.remainder(x, y)", x=ints([7, -7, 7, -7, 0]), y=ints([2, 2, -2, -2, 3])
)
case("P.divide(x, y)", x=ints([7, -7, 7, -7]), y=ints([2, 2, -2, -2]))
case("P.floor_divide(x, y)", x=f32(9, low=-9, high=9), y=positive(9), only=NEW)
case("P.remainder(x, y), P.remainder(x, -y)", x=f32(9, low=-9, high=9), y=positive(9))
case("C.trunc_divide(x, y)", x=f32(9, low=-9, high=9), y=positive(9), only=NEW)
case("P.pow(x, y)", x=i32(6, low=-4, high=4), y=i32(6, low=0, high=4))
case("P.heaviside(x, y)", x=given([-1, 0, 2]), y=f32(3))
case("P.copysign(x, y)", x=f32(4), y=given([-1, 0, -0.0, 2]), only=NEW)
case("P.lerp(x, y, w), P.lerp(x, y, 0.3)", x=f32(2, 3), y=f32(3), w=f32(2, 1))
case("P.add_n([x, y, x])", x=f32(2, 3), y=f32(2, 3))
for name in ("and", "or", "xor"):
    case(f"P.logical_{name}(x, y)", x=mask(2, 5), y=mask(5))
    case(f"P.logical_{name}(x, y)", x=i32(9, low=-1, high=2), y=i32(9, low=-1, high=2))
    case(f"P.bitwise_{name}(x, y)", x=i32(2, 5), y=i32(5))
case("P.logical_not(x), P.bitwise_not(x)", x=mask(5))
case("P.logical_not(x), P.bitwise_not(x)", x=i64(9, low=-1, high=2))
SHIFTS = {"x": i32(6, low=-99, high=99), "y": given([0, 1, 5, 30, 31, 40], "int32"), "only": NEW}
case("P.bitwise_left_shift(x, y), P.bitwise_left_shift(x, y, False)", **SHIFTS)
case("P.bitwise_right_shift(x, y), P.bitwise_right_shift(x, y, False)", **SHIFTS)
case("P.isclose(x, y, 0.3, 0.5), P.allclose(x, y, 0.1, 9.0)", x=f32(3, 4), y=f32(3, 4))
case("P.isclose(x, x), P.isclose(x, x, equal_nan=True)", x=SPECIAL)
case("P.equal_all(x, y), P.equal_all(x, x)", x=i32(3, 4), y=i32(3, 4))
case("P.equal_all(x, y)", x=i32(3, 4), y=i32(2, 4))
case("P.where(c, x, y)", c=mask(2, 3), x=f32(2, 3), y=f32(2, 3))
case("P.where(c, x, y)", c=mask(2, 1), x=i64(3), y=i64(1))
case("P.masked_fill(x, c, 2.5)", x=f32(2, 3), c=mask(3))
for axis, shape in ((1, (3,)), (0, (2, 3)), (1, (3, 1))):
    source = f"legacy('elementwise_sub', {{'X': x, 'Y': y}}, axis={axis})"
    case(source, x=f32(2, 3, 4), y=f32(*shape), only=OLD)
case("P.lgamma(x), P.digamma(x)", x=given([-2.5, -0.3, 0.01, 1, 2.5, 30]))
case("P.gammaln(x)", x=positive(4), only=NEW)
case("P.erfinv(x)", x=given([-1, -0.999, -0.3, 0, 1e-3, 0.7, 1], "float64"))
