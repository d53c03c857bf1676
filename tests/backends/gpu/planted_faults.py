"""Programs for the backend "planted". As a script: planted_faults.py PLUGIN FAULT [DEVICE]."""

import sys

import numpy as np

import oarlock


def mirror_program(fault="none", count=1):
    """`count` kernels in a row, the last of which has the fault."""
    lines = ['%v0 = builtin.input {name = "x"} : f32[?,128]']
    for index in range(1, count + 1):
        own = fault if index == count else "none"
        lines.append(f'%v{index} = planted.mirror(%v{index - 1}) {{fault = "{own}"}}')
    return "\n".join([*lines, f'builtin.output(%v{count}) {{name = "y"}}\n']).encode()


def mirror_session(fault="none", count=1, device="planted:0", **settings):
    return oarlock.Session(mirror_program(fault, count), device, strict=True, **settings)


def rows(count, seed=0):
    return np.random.default_rng(seed).random((count, 128), np.float32)


def is_mirrored(y, x, count=1):
    want = x.astype(float)
    for _ in range(count):
        want = want[:, ::-1] + want.sum(axis=1, keepdims=True)
    return y.shape == want.shape and np.allclose(y, want, rtol=1e-5, atol=0)


if __name__ == "__main__":
    oarlock.load_plugins(sys.argv[1])
    # The faulty kernel's operand then lies inside the arena, between other tensors.
    x = rows(4)
    y = mirror_session(sys.argv[2], 3, *sys.argv[3:]).run([x])["y"]
    print("right" if is_mirrored(y, x, 3) else "wrong")
