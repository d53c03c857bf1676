"""Python functions whose control flow Paddle translates, as `paddle.jit.save` does."""

import paddle


def greedy_decode(x, weight):
    """Stops early, and collects its steps in a list."""
    steps = []
    state = x
    for _ in range(paddle.shape(x)[1]):
        state = paddle.tanh(state @ weight)
        steps.append(paddle.argmax(state, -1))
        if paddle.sum(state) > 1.5:
            break
    return paddle.stack(steps, 1), state


def grow(x, count):
    """A carried tensor gains a column at each step, like a cache of keys."""
    cache = x[:, :1]
    i = paddle.zeros([1], "int64")
    while i < count:
        cache = paddle.concat([cache, cache.sum(1, keepdim=True)], 1)
        i += 1
    return cache


def fill_columns(x):
    y = paddle.zeros_like(x)
    for i in range(paddle.shape(x)[1]):
        if x[0, i] > 0:
            y[:, i] = x[:, i] * 2
    return y


def return_early(x):
    if x.mean() > 0:
        return x.sum(0)
    y = x * 2
    if y.max() > 1:
        y = y - 1
    return y[0]


def nested_loops(x, count):
    total = paddle.zeros_like(x)
    for i in range(count):
        for j in range(i + 1):
            if (i + j) % 2 == 0:
                continue
            total = total + x * paddle.cast(j + 1, "float32")
    return total


def last_of_list(x, count):
    items = [x]
    for _ in range(count):
        items.append(items[-1] * 2)
    items.pop()
    return paddle.concat(items[1:], 0)


def checked(x, count):
    for _ in range(count):
        assert x.abs().max() < 100
        x = x + 1
    return x
