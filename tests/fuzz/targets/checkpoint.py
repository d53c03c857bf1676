"""Pickles and safetensors files. Their readers are Python, so this target is too, with atheris."""

import io
import json
import pickle
import pickletools
import random
import resource
import signal
import sys
import warnings
from collections import OrderedDict

import numpy as np

# Far above what an input of the fuzzer's size needs.
MOST_SECONDS, MOST_BYTES = 1, 1 << 30
READERS = [f"oarlock._{name}" for name in ("checkpoint", "plain_data", "safetensors", "unpickle")]
EDGES = [0, 1, -1, 2, 64, 65, 4096, 2**31, 2**62, 2**63, 2**64, 10**400]
VALUES = [*EDGES, 0.5, float("inf"), None, True, "", "U0", "S3", "<", ">", "F", "F32", [], {}]


class Calls:
    def __init__(self, function, *arguments):
        self.reduced = function, arguments

    def __reduce__(self):
        return self.reduced


def seeds():
    import oarlock

    x = np.arange(6, dtype="f4").reshape(2, 3)
    shared, halves = [x, "s"], {"OriginShape": (2, 3), "slices": ["w@@.0", "w@@.1"]}
    arrays = {code: x.astype(code) for code in ("?", "i1", "u2", ">i8", "f2", "c8", "S2", ">U2")}
    for value in [
        *arrays.values(),
        OrderedDict(w=x.T, b=np.zeros((0, 2)), StructuredToParameterName={"w": "v"}),
        [np.float32(1), np.str_(""), np.str_("a"), np.dtype("i4"), 1j, 0.5, 2**70, None, True],
        [shared, shared, (shared, b"ab", ()), {1, b"c"}, frozenset([(1, (2,))]), {(1, "k"): b""}],
        [np.zeros(4096, "u1"), (bytes(4096),)],
        [Calls(tuple, ("name", x)), Calls(eval, "data", {"data": x}), Calls(OrderedDict, [shared])],
        {"w@@.0": x[0], "w@@.1": x[1], "UnpackBigParamInfor@@": {"w": halves}},
    ]:
        for protocol in (2, 4, 5):
            yield pickle.dumps(value, protocol)
    numbers = {code: array for code, array in arrays.items() if array.dtype.kind not in "SU"}
    for value, options in [
        (numbers, {"safetensors": True}),
        ({"w": x, "empty": x[:0], "scalar": np.array(1.0)}, {"safetensors": True}),
        (x, {"use_binary_format": True}),
    ]:
        oarlock.save(value, stream := io.BytesIO(), **options)
        yield stream.getvalue()


def instructions(data):
    starts = [position for _, _, position in pickletools.genops(data)]
    return [data[start:end] for start, end in zip(starts, [*starts[1:], len(data)])]


def mutate_pickle(data, other, rng):
    parts = instructions(data)
    at = rng.randrange(1, len(parts))
    end = min(at + rng.choice([0, 1, 1, 2, 3, 8]), len(parts) - 1)
    fetch = pickle.BINGET + bytes([rng.randrange(24)])
    match rng.randrange(6):
        case 0:
            del parts[at:end]
        case 1:
            parts[at:end] *= 2 if rng.randrange(20) else rng.choice([70, 1000])
        case 2:
            donor = instructions(other)
            start = rng.randrange(len(donor))
            parts[at:end] = donor[start : start + rng.randrange(1, 30)]
        case 3:
            parts[at:end] = [fetch]
        case 4:
            wrappers = [pickle.TUPLE1, fetch + pickle.TUPLE2, fetch + pickle.APPEND, pickle.MEMOIZE]
            parts.insert(at, rng.choice(wrappers))
        case _:
            value = pickletools.optimize(pickle.dumps(rng.choice(VALUES), 3))
            parts[at:end] = instructions(value)[1:-1]
    return b"".join(parts)


def mutate_json(value, rng):
    if not value or not isinstance(value, dict | list) or rng.randrange(8) == 0:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed = value.copy()
    changed[key] = mutate_json(value[key], rng)
    return changed


def mutate_safetensors(data, rng):
    end = 8 + int.from_bytes(data[:8], "little")
    table = json.dumps(mutate_json(json.loads(data[8:end]), rng)).encode()
    return len(table).to_bytes(8, "little") + table + data[end:]


def fuzz():
    import atheris

    with atheris.instrument_imports(include=READERS):
        import oarlock._checkpoint

    def mutate(data, max_size, seed, other=None):
        rng = random.Random(seed)
        if rng.randrange(10):  # Long inputs are slow, and must not take over the corpus.
            max_size = min(max_size, 5000)
        try:
            if data[:1] == pickle.PROTO and rng.randrange(4):
                return mutate_pickle(data, other or data, rng)[:max_size]
            if data[8:9] == b"{" and rng.randrange(2):
                return mutate_safetensors(data, rng)[:max_size]
        except Exception:
            pass  # It has lost its structure.
        return atheris.Mutate(data, min(max_size, len(data) + 64))

    def hang(*_):
        raise RuntimeError("this input hangs")

    def test(data):
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
        try:
            loaded = oarlock.load(io.BytesIO(data))
        except oarlock.Error as error:
            assert error.code in ("invalid", "unsupported") and len(str(error)) < 1000, error
        else:
            # Saving refuses whatever is not plain data.
            oarlock.save(loaded, stream := io.BytesIO(), 2 + len(data) % 3)
            oarlock.load(io.BytesIO(stream.getvalue()))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    warnings.simplefilter("error")
    signal.signal(signal.SIGPROF, hang)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    atheris.Setup(
        sys.argv,
        test,
        custom_mutator=mutate,
        custom_crossover=lambda data, other, max_size, seed: mutate(data, max_size, seed, other),
    )
    atheris.Fuzz()


if __name__ == "__main__":
    fuzz()
