"""Reductions and normalisations."""

from cpu_cases.case import family


@family(60, tolerance=1e-5)
def reduces(case):
    dims = case.shape()
    kind = case.choice(["sum", "mean", "prod", "min", "max"])
    axes = sorted(case.sample(range(len(dims)), case.randint(0, len(dims))))
    x = case.array(dims, *((0.999, 1.001) if kind == "prod" else (-1, 3)))
    x = case.input(x if kind == "prod" else case.spiked(x))
    case.output(case.op("reduce", x, kind=kind, axes=axes, keep_dims=case.chance()))


@family(15)
def global_pools(case):
    dims = [case.randint(1, 2), *case.sizes(2, 1, 70 if case.large else 9), case.width()]
    x = case.input(case.array(dims, 0, 4))
    case.output(case.op("reduce", x, kind="mean", axes=[1, 2], keep_dims=True))


@family(30, tolerance=0)
def arg_reduces(case):
    dims = case.shape()
    x = case.input(case.spiked(case.array(dims, -9, case.choice([-1, 9])).round()))
    axis, kind = case.randrange(len(dims)), case.choice(["min", "max"])
    case.output(case.op("arg_reduce", x, kind=kind, axis=axis, keep_dims=case.chance()))


@family(40)
def softmaxes(case):
    dims = case.shape()
    centre = case.choice([0, 0, -300, 300])
    x = case.op("neg", case.input(case.spiked(case.array(dims, centre - 8, centre + 8))))
    axis = len(dims) - 1 if case.chance() else case.randrange(len(dims))
    case.output(case.op("softmax", x, axis=axis, log=case.chance(0.3)), len(dims))


@family(2)
def long_softmax_columns(case):
    x = case.input(case.array([8000, case.choice([3, 17])], -8, 8))
    case.output(case.op("softmax", x, axis=0))


def affine(case, dims):
    return [case.operand(case.array(dims)) if case.chance(0.7) else None for _ in range(2)]


@family(30, tolerance=5e-6)
def layer_norms(case):
    dims = case.shape()
    axis = len(dims) - 1 if case.chance(0.7) else case.randrange(len(dims))
    x = case.input(case.array(dims, 0, 5))
    if case.chance(0.6):
        addend = case.input(case.array(case.broadcastable(dims[:-1]) + dims[-1:]))
        x = case.op("add", *case.sample([x, addend], 2))
    case.output(
        case.op("layer_norm", x, *affine(case, dims[axis:]), axis=axis, epsilon=0.05), len(dims)
    )


@family(15, tolerance=5e-6)
def group_norms(case):
    groups = case.randint(1, 4)
    spatial = case.sizes(2, 20, 40) if case.large else case.sizes(case.randint(1, 3), 1, 5)
    dims = [case.randint(1, 3), *spatial, groups * case.choice([1, 3, 8, 17])]
    x = case.op("neg", case.input(case.array(dims, 2, 8)))
    y = case.op("group_norm", x, *affine(case, dims[-1:]), groups=groups, epsilon=0.05)
    case.output(y, len(dims))
