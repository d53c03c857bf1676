"""Small programs about autograd, assignment and promotion, which run on Paddle and on oarlock.

Each takes the API and gives plain values.
"""

import itertools

import numpy as np

SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def leaf(api, values=(1.0, 2.0, 3.0)):
    return api.to_tensor(np.array(values, "f4"), stop_gradient=False)


def plain(tensor):
    return None if tensor is None else tensor.numpy()


def raised(action):
    """The built-in kinds of exception that it raises."""
    try:
        action()
    except Exception as error:
        kinds = (ValueError, TypeError, IndexError, RuntimeError, SystemError)
        return {kind.__name__ for kind in kinds if isinstance(error, kind)} or {"Exception"}
    return set()


def walk(node, numbers=None):
    """A graph walker as one is written for Paddle."""
    numbers = {} if numbers is None else numbers
    if node is None or node.node_ptr() in numbers:
        return node and numbers[node.node_ptr()]
    numbers[node.node_ptr()] = len(numbers)
    return [node.name(), [walk(each, numbers) for each in node.next_functions]]


@scenario
def which_tensors_have_nodes(api):
    x, constant = leaf(api), api.to_tensor([1.0])
    with api.no_grad():
        unrecorded = x * 2
    tensors = [x, constant, x * 2, constant * 2, x.detach(), unrecorded, x > 1, x.astype("int32")]
    return [(t.stop_gradient, t.is_leaf, t.grad_fn and t.grad_fn.name()) for t in tensors]


@scenario
def the_graph_of_arithmetic(api):
    x, y, constant = leaf(api), leaf(api), api.to_tensor([1.0, 2.0, 3.0])
    z = api.concat([x * x, (x + 1) / 2, 2 / y - constant, x[1:] ** 2, -y.clone(), x**y])
    return walk(api.split(z[:16], 2)[1].sum().grad_fn)


@scenario
def the_graph_of_a_network(api):
    image, taps = leaf(api, np.ones((1, 1, 4, 4))), leaf(api, np.ones((2, 1, 3, 3)))
    y = api.max_pool2d(api.relu(api.conv2d(image, taps, leaf(api, [1, 2]))), 2).flatten(1)
    y = api.softmax(api.linear(y, leaf(api, np.ones((2, 3))), leaf(api)))
    return walk(api.cross_entropy(y, api.to_tensor([1])).grad_fn)


@scenario
def gradients_accumulate_until_cleared(api):
    x = leaf(api)
    seen = [plain(x.grad)]
    for _ in range(2):
        (x * x).backward()
        seen.append(plain(x.grad))
    x.clear_grad()
    seen.append(plain(x.grad))
    (x * 3).backward(api.to_tensor([1.0, 0.0, 2.0]))
    seen.append(plain(x.grad))
    x.clear_gradient(False)
    return [*seen, plain(x.grad)]


@scenario
def a_second_pass_needs_retain_graph(api):
    x = leaf(api)
    y = x * 2
    y.backward(retain_graph=True)
    y.backward()
    return plain(x.grad), raised(y.backward), y.grad_fn.name()


@scenario
def stopping_gradients(api):
    x, y, z = leaf(api), leaf(api), leaf(api)
    middle = x * 2
    early = middle * y
    middle.stop_gradient = True
    total = early + middle * middle + z.detach() * x
    y.stop_gradient = True
    total.backward()
    api.to_tensor([1.0]).backward()
    return plain(x.grad), plain(y.grad), plain(z.grad)


@scenario
def grad_leaves_tensors_alone(api):
    x, y, unused = leaf(api), leaf(api, [2, 1, 0]), leaf(api)
    middle = x * y
    out = api.exp(middle) + middle
    seeds = [api.to_tensor([1.0, 2.0, 3.0]), None]
    found = api.grad([out, middle], [x, middle, unused], seeds, True, allow_unused=True)
    barred = api.grad(middle * x, x, no_grad_vars=[middle], retain_graph=True)
    errors = raised(lambda: api.grad(out, [x, unused]))
    return [*map(plain, found + barred), found[0].stop_gradient, plain(x.grad), errors]


@scenario
def higher_orders(api):
    x, w = leaf(api, [[0.5, -1.0], [0.25, 1.5]]), leaf(api, [[1, 2], [-1, 0.5]])
    (first,) = api.grad(api.tanh(x @ w) * x, x, create_graph=True)
    (second,) = api.grad(first * first, x, create_graph=True)
    second.sum().backward()
    return plain(first), plain(second), plain(x.grad), plain(w.grad), first.stop_gradient


@scenario
def hooks_replace_gradients_in_order(api):
    x, seen = leaf(api), []
    middle = x * x
    middle.register_hook(lambda g: g * 2)
    middle.retain_grads()
    middle.register_hook(lambda g: g + 1)
    removed = middle.register_hook(lambda g: g * 100)
    x.register_hook(lambda g: seen.append(plain(g)))
    removals = removed.remove(), removed.remove()
    unretained = middle + x
    unretained.backward()
    error = raised(lambda: x.detach().register_hook(print))
    return seen, removals, plain(middle.grad), plain(unretained.grad), plain(x.grad), error


@scenario
def hooks_act_in_grad(api):
    x = leaf(api)
    middle = x * x
    middle.register_hook(lambda g: g * 2)
    x.register_hook(lambda g: g + 1)
    return [*map(plain, api.grad(middle * 3, [middle, x]))]


@scenario
def a_retained_gradient_after_two_passes(api):
    middle = leaf(api) * 2
    middle.retain_grads()
    for factor in (3, 5):
        (middle * factor).backward(retain_graph=True)
    return plain(middle.grad)


@scenario
def changes_in_place(api):
    x = leaf(api)
    on_leaf = raised(lambda: leaf(api).add_(x)), raised(lambda: leaf(api).__setitem__(0, 1.0))
    y = x * 2
    y.add_(x).scale_(3.0)
    y[1] = x[0] * x[2]
    y.backward()
    saved = x + 1
    product = saved * saved
    saved.scale_(2.0)
    with api.no_grad():
        x.subtract_(x.grad * 0.5)
    return on_leaf, plain(y), plain(x.grad), raised(product.backward), plain(x), x.is_leaf


@scenario
def views_share_elements(api):
    x = api.zeros([3, 4])
    x.detach()[0, 0] = 1
    x.reshape([-1])[5] = 2
    x[2][1:3] = 3
    x[:, 3].add_(api.to_tensor([4.0, 5.0, 6.0]))
    x.clone()[1, 0] = 7
    (x * 1)[1, 2] = 8
    return plain(x)


@scenario
def assignment_has_gradients(api):
    rows, seen = api.to_tensor([2, 0]), []
    for index in [1, (slice(None), slice(0, 3)), rows, (..., None, slice(3, 0, -1))]:
        x, value = leaf(api, np.arange(12).reshape(3, 4)), leaf(api, [7])
        y = x * 1
        y[index] = value
        (y * y).sum().backward()
        seen.append((plain(y), plain(x.grad), plain(value.grad)))
    return seen


@scenario
def py_layers(api):
    class Pair(api.PyLayer):
        @staticmethod
        def forward(ctx, x, factor, y):
            ctx.factor = factor
            ctx.save_for_backward(x, y)
            return x * y * factor, x + y

        @staticmethod
        def backward(ctx, of_product, of_sum):
            x, y = ctx.saved_tensor()
            return of_product * y * ctx.factor + of_sum, of_product * x * 10

    class Short(api.PyLayer):
        forward = staticmethod(lambda ctx, x, y: x + y)
        backward = staticmethod(lambda ctx, gradient: gradient)

    x, y = leaf(api), leaf(api, [4, 5, 6])
    product, _ = Pair.apply(x, 2.0, y=y)
    product.backward()
    unrecorded, _ = Pair.apply(x.detach(), 2.0, y.detach())
    too_few = raised(Short.apply(x, y).backward)
    return walk(product.grad_fn), plain(x.grad), plain(y.grad), unrecorded.stop_gradient, too_few


@scenario
def dtypes_of_new_tensors(api):
    given = [1, 1.5, True, [1, 2.5], [[1], [2]], np.ones(2), np.ones(2, "i1"), np.float32(2), []]
    return [plain(api.to_tensor(each)) for each in given] + [plain(api.to_tensor([1.5], "int32"))]


@scenario
def promotion(api):
    dtypes = ["bool", "int32", "int64", "float32", "float64"]
    tensors = [api.full(shape, 2, "int64").astype(d) for d in dtypes for shape in ([], [2])]
    found = {}
    for (m, a), (n, b) in itertools.product(enumerate(tensors), enumerate([*tensors, 3, 1.5])):
        error = raised(lambda a=a, b=b: a * b)
        found[m, n] = error or plain(a * b)
    return found


@scenario
def running_statistics(api):
    x = leaf(api, np.arange(24).reshape(2, 3, 2, 2) ** 1.5)
    mean, variance, scale = api.zeros([3]), api.ones([3]), leaf(api)
    y = api.batch_norm(x, mean, variance, scale, leaf(api), training=True, momentum=0.8)
    (y * y * y).sum().backward()
    return plain(y), plain(mean), plain(variance), plain(x.grad), plain(scale.grad)


def _gradients_of(api, network, shapes):
    rng = np.random.default_rng(0)
    tensors = [leaf(api, rng.standard_normal(shape) * 0.4) for shape in shapes]
    loss = network(*tensors)
    loss.backward()
    return plain(loss), [plain(tensor.grad) for tensor in tensors]


@scenario
def a_residual_cnn(api):
    def network(x, stem, scale, shift, depthwise, pointwise, head, bias):
        y = api.conv2d(x, stem, padding=1)
        y = api.relu(api.batch_norm(y, api.zeros([8]), api.ones([8]), scale, shift, training=True))
        y = api.max_pool2d(y, 2)
        y = y + api.conv2d(api.hardswish(api.conv2d(y, depthwise, padding=1, groups=8)), pointwise)
        y = api.adaptive_avg_pool2d(y, 1).flatten(1)
        return api.cross_entropy(api.linear(y, head, bias), api.to_tensor([1, 0, 4, 2]))

    shapes = [(4, 3, 10, 10), (8, 3, 3, 3), 8, 8, (8, 1, 3, 3), (8, 8, 1, 1), (8, 5), 5]
    return _gradients_of(api, network, shapes)


@scenario
def a_transformer(api):
    def network(table, qkv, out, scale, shift, up, down):
        ids = api.to_tensor(np.arange(10).reshape(2, 5) * 3 % 11)
        x = api.embedding(ids, table)
        heads = (api.layer_norm(x, 8, scale, shift) @ qkv).reshape([2, 5, 3, 2, 4])
        q, k, v = api.unbind(heads.transpose([2, 0, 3, 1, 4]))
        scores = api.matmul(q, k, transpose_y=True) / 2 + api.triu(api.full([5, 5], -1e4), 1)
        x = x + (api.softmax(scores) @ v).transpose([0, 2, 1, 3]).flatten(2) @ out
        x = x + api.gelu(x @ up) @ down
        return api.cross_entropy(api.matmul(x, table, transpose_y=True)[:, :-1], ids[:, 1:])

    return _gradients_of(api, network, [(11, 8), (8, 24), (8, 8), 8, 8, (8, 16), (16, 8)])


@scenario
def an_unrolled_lstm(api):
    def network(steps, weight, bias):
        h = c = api.zeros([2, 4])
        for step in range(6):
            gates = api.linear(api.concat([steps[:, step], h], 1), weight, bias)
            i, f, g, o = api.split(gates, 4, 1)
            c = api.sigmoid(f) * c + api.sigmoid(i) * api.tanh(g)
            h = api.sigmoid(o) * api.tanh(c)
        return api.mse_loss(h, api.ones_like(h))

    return _gradients_of(api, network, [(2, 6, 3), (7, 16), 16])
