"""Reductions, scans, sorting and products of matrices."""

from .case import NEW, OLD, case, f32, f64, given, i32, i64, ints, mask, positive, weight

X = f32(2, 3, 4)

for name in "sum mean max min amax amin prod logsumexp nansum".split():
    case(f"P.{name}(x), P.{name}(x, -1), P.{name}(x, [2, 0], keepdim=True)", x=X)
    case(f"P.{name}(x, keepdim=True), P.{name}(x, [0, 1])", x=f64(2, 3))
    case(f"P.{name}(x)", x=f32())
case("P.sum(x), P.max(x, 1), P.min(x), P.prod(x, 0), P.sum(x, 0, 'float32')", x=i32(3, 4))
case("P.sum(x, 1), P.all(x), P.any(x, 0), P.all(x, [-1], True)", x=mask(4, 2))
case("P.any(x, 0), P.all(x, 1)", x=i32(4, 2, low=0, high=2), only=NEW)
case("P.sum(x, 0), P.sum(x, 1)", x=f32(0, 3), only=NEW)
case("C.nansum(x, [1], P.float32, False)", x=given([[1, float("nan")], [2, 3]]), only=NEW)
case("P.logsumexp(x, 1)", x=given([[1000, 999], [-1000, -1001]]))
case("C.mean_all(x), C.squared_l2_norm(x), C.l1_norm(x)", x=X, only=NEW)
case("legacy('mean', {'X': x}), legacy('squared_l2_norm', {'X': x})", x=X, only=OLD)
for order in ("1", "2", "3", "0", "np.inf", "-np.inf"):
    case(f"P.linalg.norm(x, {order}, 1), P.linalg.norm(x, {order}, -1, True)", x=X)
    case(f"P.dist(x, y, {order})", x=X, y=f32(4))
case("P.linalg.norm(x), P.linalg.norm(x, 'fro', [1, 2], True), F.normalize(x)", x=X)
case("C.p_norm(x, 2.0, -1, 1e-12, True, True)", x=X, only=NEW)
case("C.norm(x, 1, 1e-3, False)[0]", x=X, only=NEW)
case("legacy('norm', {'X': x}, 'Out _Norm', axis=1, epsilon=1e-3)", x=X, only=OLD)
case("nn.clip.clip_by_norm(x, 1.0), nn.clip.clip_by_norm(x, 99.0)", x=X)
case("P.var(x), P.std(x, 1), P.var(x, [0, 2], False, True)", x=X)
case("C.var(x, [1], False, True, 1.0), C.std(x, [], True, False, 0.0)", x=X, only=NEW)
case("F.cosine_similarity(x, y), F.pairwise_distance(x, y)", x=f32(3, 4), y=f32(3, 4))
for name in ("argmax", "argmin"):
    case(f"P.{name}(x), P.{name}(x, 1), P.{name}(x, -1, True, 'int32')", x=X)
    case(f"P.{name}(x, keepdim=True), P.{name}(x, 0)", x=i32(5, 4, low=0, high=3))
    case(f"P.{name}(x)", x=f32())
case("P.cumsum(x), P.cumsum(x, 1), P.cumprod(x, -1), P.logcumsumexp(x, 1)", x=X)
case("P.cumsum(x, 0)", x=i32(3, 2))
case("P.cumsum(x, 0)", x=i64())
case("C.cumsum(x, 1, False, True, True), C.cumprod(x, 2, True, True)", x=X, only=NEW)
case("P.cummax(x, 1), P.cummin(x, -1, 'int32')", x=i64(2, 5, 4, low=0, high=4))
case("P.topk(x, 2), P.topk(x, 2, 1, False), P.topk(x, k, 0)", x=X, k=given([1], "int32"))
case("P.argsort(x), P.sort(x, 1), P.argsort(x, 0, True)", x=X)
case("P.argsort(x, stable=True), P.argsort(x, -1, True, True)", x=i64(12, low=0, high=3), only=NEW)
case("P.topk(x, 1), P.argsort(x)", x=f32())
case("P.kthvalue(x, 2), P.kthvalue(x, 3, 1, True)", x=X)
case("P.median(x), P.median(x, 1), P.median(x, 2, True)", x=X, open_dims=False)

for a, b in [
    ((3, 4), (4, 5)),
    ((2, 3, 4), (4, 5)),
    ((2, 1, 3, 4), (5, 4, 2)),
    ((4,), (4,)),
    ((4,), (2, 4, 3)),
    ((2, 3, 4), (4,)),
]:
    case("x @ y", x=f32(*a), y=f32(*b))
case("P.matmul(x, y, True, True)", x=f64(2, 4, 3), y=f64(5, 4))
case("P.matmul(x, y, True, True)", x=f32(4), y=f32(5, 4))
case("x @ y", x=i64(2, 3), y=i64(3, 2), only=NEW)
case("P.bmm(x, y), P.mv(x[0], v), P.dot(v, v), P.dot(x[0], x[1])", x=X, y=f32(2, 4, 5), v=f32(4))
case("P.addmm(c, x, y, 0.5, 2.0)", c=f32(1, 5), x=f32(3, 4), y=f32(4, 5))
case("P.baddbmm(c, x, y, 0.5, 2.0)", c=f32(2, 3, 5), x=X, y=f32(2, 4, 5), only=NEW)
case("F.linear(x, w, b), F.linear(x, w)", x=X, w=weight(4, 5), b=weight(5))
case("C.linear_v2(x, w, b, False)", x=X, w=weight(4, 5), b=weight(5), only=NEW)
case("F.bilinear(x, y, w, b)", x=f32(3, 4), y=f32(3, 2), w=weight(5, 4, 2), b=weight(1, 5))
case("P.linalg.multi_dot([v, x, y])", v=f32(3), x=f32(3, 4), y=f32(4, 2))
case("P.cross(x, y), P.cross(x, y, 1)", x=X, y=X, open_dims=False)
case("P.outer(x, y), P.inner(x, x), P.tensordot(x, y, 0)", x=f32(3), y=f32(4), open_dims=False)
case("P.inverse(x + 5 * P.eye(3))", x=f32(2, 3, 3))
case("P.inverse(x)", x=given([[0, 2], [1, 0]], "float64"))
case("legacy('mul', {'X': x, 'Y': w}, x_num_col_dims=1)", x=X, w=weight(12, 5), only=OLD)
case("legacy('matmul', {'X': x, 'Y': x}, transpose_Y=True, alpha=0.5)", x=X, only=OLD)
for equation, shapes in {
    "bij,bjk->bik": [(2, 3, 4), (2, 4, 5)],
    "bqc,bchw->bqhw": [(2, 3, 4), (2, 4, 2, 3)],
    "ij,jk": [(2, 3), (3, 4)],
    "i,j->ji": [(2,), (3,)],
    "ijk->ki": [(2, 3, 4)],
    "ii->i": [(3, 3)],
    "...ij,...j->...i": [(2, 1, 3, 4), (5, 4)],
    "ab,bc,cd->": [(2, 3), (3, 4), (4, 2)],
}.items():
    operands = {"xyz"[i]: f32(*shape) for i, shape in enumerate(shapes)}
    case(f"P.einsum('{equation}', {', '.join(operands)})", **operands)

case(
    "F.cross_entropy(x, y), F.cross_entropy(x, y, ignore_index=1)",
    x=f32(4, 3),
    y=ints([0, 1, 2, 1]),
)
case("F.cross_entropy(x, F.softmax(y), soft_label=True)", x=f32(4, 3), y=f32(4, 3))
case("F.mse_loss(x, y), F.l1_loss(x, y), F.smooth_l1_loss(x, y)", x=f32(4, 3), y=f32(4, 3))
case("F.binary_cross_entropy(x / 3, y / 3), F.label_smooth(x)", x=positive(4, 3), y=positive(4, 3))
case("F.binary_cross_entropy_with_logits(x, y / 2)", x=f32(4, 3), y=positive(4, 3))
case(
    "F.binary_cross_entropy_with_logits(x, y / 2, pos_weight=y[0])",
    x=f32(4, 3),
    y=positive(4, 3),
    only=NEW,
)
case("F.kl_div(x, y), F.kl_div(x, y, 'batchmean'), F.kl_div(x, y, 'none')", x=X, y=X)
case("F.log_loss(x / 3, y / 3)", x=positive(4, 1), y=positive(4, 1))
case(
    "F.nll_loss(x, y), F.nll_loss(x, y, w, 1, 'sum'), F.nll_loss(x, y, w, 2, 'none')",
    x=f32(4, 3),
    y=ints([0, 1, 2, 1]),
    w=positive(3),
)
case("P.mode(x), P.mode(x, 0, True)", x=i64(5, 7, low=0, high=3))
case("P.renorm(x, 2.0, 1, 3.0)", x=X)
SQUARE = given([[[2, 1, 0], [1, 3, -1], [0, 4, 1]], [[0, 1, 2], [3, 0, 1], [1, 1, -2]]])
case("P.linalg.det(x), P.linalg.det(x[0] * 0), P.linalg.solve(x, y)", x=SQUARE, y=f32(2, 3, 2))
case("[P.linalg.matrix_power(x, n) for n in (0, 1, 5, -2)]", x=SQUARE)
case("x @ w, F.softmax(x), P.argmax(x, 1), P.max(x, 1)", x=f32(0, 4), w=weight(4, 5), only=NEW)

WITH_NAN = [[1, float("nan"), 3, 2], [4, 7, -1, 0]]
# Paddle 2.6.2 crashes on an exported nanmedian.
case("P.nanmedian(x), P.nanmedian(x, [0], True)", x=given(WITH_NAN), only=NEW)
case(
    "P.nanmedian(x, 1), P.nanmedian(x, 1, mode='min')",
    x=given([*WITH_NAN, [float("nan")] * 4]),
    only=NEW,
)
