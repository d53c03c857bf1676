"""Reading and writing at positions that a tensor gives."""

from .case import NEW, OLD, case, f32, given, i32, i64, index, ints, mask, weight

X = f32(3, 4, 5)

case(
    "P.gather(x, i), P.gather(x, i, 2), P.gather(x, i.unsqueeze(1), 1)",
    x=X,
    i=index(3, 6),
    open_dims=False,
)
case("P.gather(x, i, 1)", x=X, i=index(3))
case("P.gather(x, i, 1), P.index_select(x, i, -1)", x=X, i=i32(4, low=0, high=4))
case("P.gather(x, i)", x=X, i=index(3, 0))
case("P.gather_nd(x, i)", x=X, i=ints([[[0, 1], [2, 3]], [[1, 1], [0, 0]]]))
case("P.gather_nd(x, i)", x=X, i=ints([2, 1, 4]))
case("P.index_sample(x, i)", x=f32(3, 5), i=index(5, 3, 7))
case("P.take_along_axis(x, i, 1)", x=X, i=index(4, 3, 2, 5))
case("P.take_along_axis(x, i, -1)", x=X, i=index(5, 1, 1, 2), open_dims=False)
case("P.take_along_axis(x, i, 1, False)", x=X, i=index(4, 2, 6, 3), only=NEW)
case("P.take(x, i)", x=X, i=index(60, 2, 3), open_dims=False)
PUT = {"x": f32(3, 4), "i": ints([[0, 0], [3, 1], [2, 2]]), "v": f32(3, 2), "open_dims": False}
for reduce in ("assign", "add", "mul", "amin", "amax", "mean"):
    case(f"P.put_along_axis(x, i, v, 1, '{reduce}')", **PUT)
    case(f"P.put_along_axis(x, i, v, 1, '{reduce}', False)", **PUT)
case("P.scatter(x, i, v), P.scatter(x, i, v, False)", x=f32(4, 3), i=ints([2, 0, 2]), v=f32(3, 3))
case("P.scatter(x, i, v)", x=f32(4, 3), i=ints([[2], [1]]), v=f32(2, 3))
case("P.scatter(x, i, v)", x=f32(4, 3), i=ints(2), v=f32(3))
case("P.scatter_nd_add(x, i, v)", x=X, i=ints([[0, 1], [2, 3], [0, 1]]), v=f32(3, 5))
case("P.index_add(x, i, 1, v)", x=X, i=ints([3, 0, 3]), v=f32(3, 3, 5))
PUT = {"x": X, "i": ints([0, 2, 0]), "j": ints([1, -1, 1])}
case("P.index_put(x, (i, j), v), P.index_put(x, (i, j), v, True)", **PUT, v=f32(3, 5))
case("P.index_put(x, (m,), v)", x=X, m=mask(3, 4), v=f32(1))
case("x[i], x[:, i], x[i, j], x[i, :, j]", **PUT, only=NEW)
case("x[m], x[x > 0]", x=X, m=mask(3, 4))
case("assigned(x, x > 0, 0.0), assigned(x, at[:, i], 7.0)", x=X, i=ints([0, 2]))
case("P.masked_select(x, m), P.nonzero(m), P.nonzero(x.cast('int32'))", x=X, m=mask(3, 4, 5))
case("P.masked_select(x, m)", x=X, m=mask(4, 1))
case("P.masked_select(x, x > 9), P.nonzero(x > 9)", x=X)
case(
    "F.embedding(i, w), F.embedding(i, w, 2), F.embedding(i, w, -1)",
    i=index(4, 3, 5),
    w=weight(4, 3),
)
case(
    "legacy('lookup_table', {'W': w, 'Ids': i}, padding_idx=1)",
    i=index(4, 6, 1),
    w=weight(4, 3),
    only=OLD,
)
case("P.multiplex([x, y], i)", x=f32(4, 3), y=f32(4, 3), i=i32(4, 1, low=0, high=2))
SORTED = given([1, 3, 3, 5, 8])
case("P.searchsorted(s, v), P.bucketize(v, s, True, True)", s=SORTED, v=given([[0, 3], [8, 9]]))
case("P.searchsorted(s, v)", s=ints([[1, 3, 5], [2, 2, 4]]), v=ints([[3, 6], [2, 3]]))
case("P.bincount(i), P.bincount(i, w, 9)", i=index(5, 12), w=f32(12))
case("P.unique(x, True, True, True), P.unique(x, dtype='int32')", x=i64(3, 5, low=-3, high=4))
case("P.unique(x, True, True, True, axis=0)", x=i32(9, 2, low=0, high=2))
case("P.unique_consecutive(x, True, True)", x=i64(15, low=0, high=3))
case("F.gather_tree(i, p)", i=index(9, 4, 2, 3), p=index(3, 4, 2, 3))
case("P.shard_index(i, 20, 2, 1)", i=index(20, 6, 1))
case("P.histogram(x, 4), P.histogram(x, 3, -1, 1)", x=X)
case("P.histogram(x, 4, 0, 0, w), P.histogram(x, 3, -1, 1, None, True)", x=X, w=X, only=NEW)
for kind in ("sum", "mean", "max", "min"):
    case(f"P.geometric.segment_{kind}(x, i)", x=f32(5, 3), i=ints([0, 0, 2, 2, 3]))
