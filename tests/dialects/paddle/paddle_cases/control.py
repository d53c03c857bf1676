"""Branches, loops and tensor arrays."""

from .case import NEW, case, f32, given, ints, weight

X = f32(2, 3)

for flag in (True, False):
    C = given([flag], "bool")
    case("S.cond(c, lambda: (x + 1, x.sum()), lambda: (x * 2, x.max()))", c=C, x=X)
    case("S.cond(c, lambda: P.concat([x, x]), lambda: x + 0)", c=C, x=X)
    case(
        "S.cond(c, lambda: S.cond(x.sum() > 0, lambda: x + 1, lambda: x - 1), lambda: -x)", c=C, x=X
    )
case("S.switch_case(i, [lambda: x + 1, lambda: x * 2, lambda: -x])", i=given([1], "int32"), x=X)
for count in (0, 3):
    case(
        "S.while_loop(lambda i, v: i < n, lambda i, v: (i + 1, P.tanh(v) + x),"
        " [P.zeros([1], 'int64'), x * 2])",
        n=ints([count]),
        x=X,
    )
case(
    "P.tensor.array_read(array_of(x, x * 2), i), P.tensor.array_length(array_of(x))",
    x=X,
    i=ints([1]),
)
case("array_to_tensor(array_of(x, -x), 1)", x=X, only=NEW)
case("array_of(x, x * 2)[1]", x=X)
case("C.array_pop(array_of(x, x * 2, -x), 1)", x=X, only=NEW)
case("P.tensor.array_read(P.assign(array_of(x, x * 2)), i)", x=X, i=ints([1]))
case("array_to_tensor(array_of(x, x * 2), 1)[0], array_to_tensor(array_of(x, -x), 1, True)[0]", x=X)
case("array_to_tensor(powers(x, n), 0, True)[0]", x=X, n=ints([4]))

COUNT = ints(3)
case("script('greedy_decode')(x, w)", x=f32(2, 5), w=weight(5, 5))
case("script('grow')(x, n)", x=X, n=ints([3]))
case("script('fill_columns')(x)", x=given([[1, -1, 2], [3, 4, 5]]), only=NEW)
for values in ([[1, 2]], [[-4, 1]], [[-4, 0]]):
    case("script('return_early')(x)", x=given(values))
case("script('nested_loops')(x, n)", x=X, n=COUNT)
case("script('last_of_list')(x, n)", x=X, n=COUNT)
case("script('checked')(x, n)", x=X, n=COUNT)
