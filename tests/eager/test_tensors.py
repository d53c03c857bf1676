"""Indexing against NumPy, exchange, random numbers, the cache of functions, and bad arguments."""

import copy
import inspect
import pickle
import random

import numpy as np
import pytest
from eager_cases import CASES, evaluate, inputs_of

import oarlock
from running import python


def random_index(rng, shape):
    """NumPy counts an integer beside arrays as one more array, and Paddle does not."""
    has_arrays, index = rng.random() < 0.4, []
    for length in shape[: rng.randint(0, len(shape))]:
        bound = lambda length=length: rng.choice([None, rng.randint(-length - 2, length + 2)])
        choices = [slice(bound(), bound(), rng.choice([None, 1, 2, -1, -3]))]
        if has_arrays:
            choices += [np.array(rng.sample(range(length), 2)) - rng.choice([0, length])]
            choices += [np.isin(np.arange(length), rng.sample(range(length), 2))]
        else:
            choices += [rng.randrange(-length, length)]
        index += [rng.choice(choices)] + [None] * (rng.random() < 0.15)
    return tuple(index + [...] * (rng.random() < 0.2))


@pytest.mark.parametrize("records", [False, True])
def test_reading_and_writing_select_what_numpy_does(records):
    rng = random.Random(1)
    for _ in range(150):
        array = np.arange(60, dtype="f4").reshape(3, 4, 5)
        index = random_index(rng, array.shape)
        source = oarlock.to_tensor(array, stop_gradient=not records)
        x = source.clone()
        np.testing.assert_array_equal(x[index].numpy(), array[index], str(index), strict=True)
        shape = array[index].shape[rng.randint(0, array[index].ndim) :]
        value = -1 - np.arange(np.prod(shape), dtype="f4").reshape(shape)
        if records:
            hits = np.zeros_like(array)
            hits[index] = 1
            np.testing.assert_array_equal(oarlock.grad(source[index], source)[0].numpy(), hits)
        x[index] = array[index] = value
        np.testing.assert_array_equal(x.numpy(), array, str(index))


def test_a_tensor_can_be_assigned_from_itself():
    x = oarlock.arange(6)
    x[1:] = x[:-1]
    x[::-1] = x
    assert x.tolist() == [4, 3, 2, 1, 0, 0]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64", "float16", "float64"])
def test_dlpack_shares_memory_both_ways(dtype):
    array = np.zeros((4, 6), dtype)[::2, ::-3]
    tensor = oarlock.from_dlpack(array)
    again = np.from_dlpack(tensor)
    tensor[1] = 1
    assert tensor.dtype == dtype and np.shares_memory(array, again)
    assert array.tolist() == again.tolist() == [[0, 0], [1, 1]]


def test_read_only_memory_stays_so():
    array = np.ones(3)
    array.flags.writeable = False
    tensor = oarlock.from_dlpack(array)
    assert not np.from_dlpack(tensor).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        tensor.reshape([3, 1]).zero_()


def test_a_capsule_is_used_once():
    capsule = oarlock.arange(3).__dlpack__()
    assert oarlock.from_dlpack(capsule).tolist() == [0, 1, 2]
    with pytest.raises(oarlock.Error, match="not yet used"):
        oarlock.from_dlpack(capsule)


def test_conversions_copy():
    array = np.float32([1, 2])
    tensor = oarlock.to_tensor(array)
    array[0] = tensor.numpy()[1] = np.array(tensor)[1] = 9
    for other in (
        copy.deepcopy(tensor),
        pickle.loads(pickle.dumps(tensor)),
        oarlock.to_tensor(tensor),
    ):
        assert other.tolist() == [1, 2] and other.dtype == oarlock.float32
        other.zero_()
    assert tensor.tolist() == [1, 2]


def test_a_tensor_behaves_as_a_python_value():
    x = oarlock.to_tensor([[1.5, 2.5]], "bfloat16")
    assert (x.dtype, x.shape, x.size, x.ndim, len(x)) == (oarlock.bfloat16, [1, 2], 2, 2, 1)
    assert [float(each) for each in x[0]] == [1.5, 2.5] and f"{x[0, 0]:.2f}" == "1.50"
    assert "abc"[oarlock.to_tensor(2)] == "c" and x in {x} and (x == "text") is False
    assert (np.ones(2, "f4") + oarlock.ones([2]) * np.float64(2)).tolist() == [3, 3]
    assert repr(x).endswith("dtype=bfloat16, device=cpu, stop_gradient=True,\n       [[1.5, 2.5]])")


def test_random_numbers_follow_their_laws_and_their_seed():
    def draw():
        oarlock.seed(7)
        shape = [20_000]
        return [
            oarlock.rand(shape),
            oarlock.uniform(shape, "float64", -3, 1),
            oarlock.randn(shape),
            oarlock.randint(2, 5, shape),
            oarlock.dropout(oarlock.ones(shape), 0.2),
        ]

    laws = [(0.5, 12**-0.5), (-1, 4 * 12**-0.5), (0, 1), (3, (2 / 3) ** 0.5), (1, 0.5)]
    for first, second, law in zip(draw(), draw(), laws):
        assert first.equal_all(second)
        assert (first.numpy().mean(), first.numpy().std()) == pytest.approx(law, abs=0.03)
    order = oarlock.randperm(50).tolist()
    assert order != sorted(order) == list(range(50))


def test_dropout_drops_the_same_elements_of_the_gradient():
    x = oarlock.to_tensor(np.ones((50, 3), "f4"), stop_gradient=False)
    y = oarlock.dropout(x, axis=0)
    y.backward()
    assert x.grad.equal_all(y) and {tuple(row) for row in y.tolist()} == {(0, 0, 0), (2, 2, 2)}


def test_new_shapes_and_numbers_compile_nothing():
    code = """
        import sys, oarlock
        def step(n):
            x = oarlock.full([n, n + 1], 1 / n)
            x.stop_gradient = False
            y = (oarlock.relu(x * n + 0.1 * n).clip(0, 2 * n) ** (5 + n / 100)).reshape([-1, n])
            (y[n // 2] + y.matmul(y, True).softmax()).sum().backward()
        for n in range(2, 60):
            step(n)
            print("size", n, file=sys.stderr, flush=True)
    """
    early, late = python(code, env={"OARLOCK_LOG": "debug"}).stderr.split("size 4\n")
    assert " took " in early and " took " not in late


def test_results_stay_right_as_functions_are_promoted_and_dropped():
    array = np.float32([-1, 2, -3, 4, 5, -6])
    x = oarlock.to_tensor(array)
    for count in range(2200):
        part = array[: 2 + count % 5]
        assert oarlock.relu(x[: len(part)]).tolist() == np.maximum(part, 0).tolist()
        assert oarlock.hardtanh(x, max=count).max().item() == min(count, 5)


def test_the_thread_count_changes_no_result():
    x, before = oarlock.randn([300, 300]), oarlock.get_num_threads()
    results = []
    for count in (1, 3, before):
        oarlock.set_num_threads(count)
        results.append((x @ x).softmax().numpy().tobytes())
    assert len(set(results)) == 1 and oarlock.get_num_threads() == before


X = np.ones((2, 3), "f4")
BAD = [
    ("x + x.T", ValueError, "add"),
    ("x @ x", ValueError, "matmul"),
    ("x + x.astype('int64')", TypeError, r"only floats are promoted.* f32\[2, 3\] and i64"),
    ("x.reshape([4])", ValueError, "reshape"),
    ("x.sum(2)", ValueError, "sum"),
    ("x.split([1, 1], 1)", ValueError, r"split: \[1, 1\] do not add up to 3"),
    ("x[2]", IndexError, "index 2 is out of range for axis 0"),
    ("x[:, [3]]", IndexError, "index 3 is out of range for axis 1"),
    ("x[0, 0, 0]", IndexError, "3 indices are too many"),
    ("x[1.5]", IndexError, "a float cannot be an index"),
    ("x[[True]]", IndexError, "does not fit axis 0"),
    ("x[::0]", ValueError, "step cannot be zero"),
    ("x.item()", ValueError, "one element"),
    ("x.astype('float7')", TypeError, "'float7' is not the dtype of a tensor"),
    ("x.set_value(x.T)", ValueError, r"cannot write f32\[3, 2\] over f32\[2, 3\]"),
    ("x.to('nowhere')", oarlock.Error, "there is no backend 'nowhere'"),
    ("oarlock.zeros([-2])", ValueError, "negative dimension"),
    ("oarlock.zeros([1 << 40, 1 << 40])", oarlock.Error, "too large"),
    ("oarlock.to_tensor(['a'])", ValueError, "no tensor can hold"),
    ("oarlock.relu([1])", TypeError, r"relu\(\): the argument 'x' cannot be this list"),
    ("oarlock.relu()", TypeError, "needs the argument 'x'"),
    ("oarlock.relu(x, x)", TypeError, "at most 1 arguments"),
    ("oarlock.relu(x, x=x)", TypeError, "twice"),
    ("oarlock.sum(x, dim=1)", TypeError, "has no argument 'dim'"),
    ("oarlock.Tensor()", TypeError, "cannot create"),
    ("oarlock.set_num_threads(0)", ValueError, "threads must be"),
    ("oarlock.call_operator('no.such', x)", oarlock.Error, "no loaded plugin defines 'no.such'"),
    ("oarlock.call_operator('tensor.exp', x, a=1)", oarlock.Error, "has no attribute 'a'"),
]


@pytest.mark.parametrize(("code", "kind", "message"), BAD, ids=[row[0] for row in BAD])
def test_a_bad_argument_is_explained(code, kind, message):
    with pytest.raises(kind, match=message):
        eval(code, {"x": oarlock.to_tensor(X), "oarlock": oarlock})


def test_no_wrong_argument_crashes_or_fails_internally():
    """Each call of the cases again, with one argument swapped for something unfit."""
    rng = random.Random(0)
    shapes = [(), (0,), (2, 0), (1,), (3, 1, 2)]
    unfit = [
        oarlock.ones(shape, dtype) for shape in shapes for dtype in ("float32", "int64", "bool")
    ]
    unfit += [None, -1, 0, 9, -9, 2.5, float("nan"), "", "x", [], [0], [-7, 7], [1] * 13]
    outcomes = {"accepted": 0, "refused": 0}

    class Saboteur:
        def __getattr__(self, name):
            function = getattr(oarlock, name)

            def call(*arguments, **keywords):
                bound = inspect.signature(function).bind(*arguments, **keywords)
                bound.apply_defaults()
                for _ in range(3):
                    given = list(bound.args)
                    given[rng.randrange(len(given))] = rng.choice(unfit)
                    try:
                        function(*given)
                        outcomes["accepted"] += 1
                    except (oarlock.Error, TypeError, ValueError) as error:
                        assert getattr(error, "code", "") != "internal", (name, given)
                        outcomes["refused"] += 1
                return function(*arguments, **keywords)

            return call

    for case in CASES:
        tensors = {name: oarlock.to_tensor(array) for name, array in inputs_of(case, 3).items()}
        evaluate(Saboteur(), case, 3, tensors)
    assert min(outcomes.values()) > 100
