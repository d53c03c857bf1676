"""Computations that are written once and run by both Paddle and oarlock.

`f` finds a function by its name in either, and `optimizers` is either's module of them.
"""

import numpy as np

NAN = float("nan")
PAIRS = [[1, 2, 3, NAN, 1], [1, 3, 2, 1, NAN]]
AROUND_ZERO = [[0, 0.5, -0.5, 1, -1, 3, -3, 6]]
FAR_OUT = [[0, 0.5, -0.5, 100, -100]]
WINDOW = [[[[[1, 3], [3, 3]]]]]
MATRIX = [[[2, 1], [0.5, 3]]]

# A formula in x and y, and their values: on its ties and kinks, or where its parts overflow.
KINKS = {
    **{f"{name}(x, y)": PAIRS for name in "maximum minimum fmax fmin".split()},
    **{f"{name}(x)": [[1, 3, 3, 1]] for name in "max min amax amin logsumexp".split()},
    **{
        f"{name}(x)": AROUND_ZERO
        for name in """abs relu relu6 hardtanh hardswish hardsigmoid leaky_relu softshrink
            hardshrink thresholded_relu celu silu""".split()
    },
    **{f"{name}(x)": FAR_OUT for name in "elu selu softplus mish log_sigmoid gelu".split()},
    "clip(x, 0, 6)": AROUND_ZERO,
    "prelu(x, y)": [AROUND_ZERO, [0.25]],
    "log_softmax(x) * y": [[0, -100, 1], [1, 2, 3]],
    "pow(x, y)": [[0, 0, 0, 2], [0, 1, 2, 0]],
    "remainder(x, y)": [[5, -5], [3, 3]],
    "cumprod(x, 0)": [[2, 0, 3, 0, 2]],
    "normalize(x, axis=0)": [[0, 0]],
    "max_pool2d(x, 2)": WINDOW,
    "adaptive_max_pool2d(x, 1)": WINDOW,
    "binary_cross_entropy(x, y.detach()) + y * 0": [[0, 1, 0.25], [0, 1, 1]],
    "lgamma(x)": [[0.5, 3]],
    "erfinv(x)": [[0, 0.5]],
    "inverse(x) * x": MATRIX,
    "det(x)": MATRIX,
}


def kink_gradients(f, formula):
    tensors = [
        f["to_tensor"](np.array(values, "float32"), stop_gradient=False)
        for values in KINKS[formula]
    ]
    result = eval(formula, dict(zip("xy", tensors)), f)
    return [gradient.numpy() for gradient in f["grad"]([result.sum()], tensors)]


# The class, its arguments, and what the second parameter's group overrides.
OPTIMIZERS = {
    "sgd": ("SGD", {"learning_rate": 0.1}, None),
    "sgd with decay": ("SGD", {"learning_rate": 0.1, "weight_decay": 0.2}, None),
    "sgd in groups": ("SGD", {"learning_rate": 0.1}, {"learning_rate": 0.5, "weight_decay": 0.3}),
    "adamw": ("AdamW", {}, None),
    "adamw with every number": (
        "AdamW",
        {"learning_rate": 0.1, "beta1": 0.5, "beta2": 0.7, "epsilon": 0.1, "weight_decay": 0.3},
        None,
    ),
    "amsgrad": ("AdamW", {"learning_rate": 0.3, "beta2": 0.5, "amsgrad": True}, None),
    "adamw without some decay": (
        "AdamW",
        {"learning_rate": 0.1, "weight_decay": 0.5, "apply_decay_param_fun": "weight".__eq__},
        None,
    ),
    "adamw in groups": ("AdamW", {"learning_rate": 0.1}, {"learning_rate": 0.5, "beta1": 0.6}),
}

FIRST_HALF, SECOND_HALF = range(3), range(3, 6)


def optimized(f, optimizers, case, steps=range(6), start=None):
    """The parameters and the optimiser's state after these steps, from those of `start`.

    The bias misses one step.
    """
    kind, arguments, group = OPTIMIZERS[case]
    random = np.random.default_rng(0)
    weight = f["parameter"](random.normal(size=(3, 2)).astype("float32"), "weight")
    bias = f["parameter"](random.normal(size=2).astype("float32"), "bias")
    parameters = [{"params": [weight]}, {"params": [bias], **group}] if group else [weight, bias]
    optimizer = getattr(optimizers, kind)(parameters=parameters, **arguments)
    if start:
        weight.set_value(start["weight"])
        bias.set_value(start["bias"])
        optimizer.set_state_dict(start["state"])
    batches = random.normal(size=(6, 4, 3)).astype("float32")
    for step in steps:
        y = f["matmul"](f["to_tensor"](batches[step]), weight)
        y = y if step == 2 else y + bias
        (y * y).sum().backward()
        optimizer.step()
        optimizer.clear_grad(set_to_zero=False)
    state = {key: tensor.numpy() for key, tensor in optimizer.state_dict().items()}
    return {"weight": weight.numpy(), "bias": bias.numpy(), "state": state}
