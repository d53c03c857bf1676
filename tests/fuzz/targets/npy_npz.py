"""Arrays in each of the ways that NumPy saves them."""

import io

import numpy as np


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def seeds():
    x = np.arange(6).reshape(2, 3)
    for code in "? i1 >i2 u4 i8 f2 f4 >f8 c8 >c16 U2 f4,f4".split():
        yield saved(np.save, x.astype(code))
    for array, version in (x.T, (1, 0)), (x[:0], (2, 0)), (np.array(0.5), (3, 0)):
        yield saved(np.lib.format.write_array, array, version)
    for save in (np.savez, np.savez_compressed):
        yield saved(save)
        yield saved(save, x)
        yield saved(save, x=x.T.astype("f4"), mask=x > 2)
