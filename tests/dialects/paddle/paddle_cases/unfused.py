"""What Paddle's documentation says that its fused layers compute. Only the oracle imports this."""

import paddle
from paddle.nn import functional


def norm(x, scale, bias, epsilon=1e-5):
    return functional.layer_norm(x, x.shape[-1:], scale, bias, epsilon)


def attend(q, k, v, mask=0):
    """On [batch, heads, length, depth]."""
    scores = paddle.matmul(q, k, transpose_y=True) * q.shape[-1] ** -0.5
    return functional.softmax(scores + mask) @ v


def flash(q, k, v, mask=0, sharers=1):
    q, k, v = (x.transpose([0, 2, 1, 3]) for x in (q, k, v))
    k, v = (paddle.repeat_interleave(x, sharers, 1) for x in (k, v))
    return attend(q, k, v, mask).transpose([0, 2, 1, 3])


def future(length):
    return paddle.triu(paddle.full([length, length], -1e9), 1)


def self_attention(qkv, heads, mask=0, cache=None):
    """Gives the joined heads of the projected `qkv`, and the new cache."""
    q, k, v = qkv.reshape([0, 0, 3, heads, -1]).transpose([2, 0, 3, 1, 4]).unbind()
    if cache is not None:
        k, v = paddle.concat([cache[0], k], 2), paddle.concat([cache[1], v], 2)
    return attend(q, k, v, mask).transpose([0, 2, 1, 3]).flatten(2), paddle.stack([k, v])
