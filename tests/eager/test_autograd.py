"""What the comparison with Paddle leaves out: long chains, memory, threads and misuse."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oarlock
from running import python


def leaf(*values):
    return oarlock.to_tensor(values or [1.0, 2.0, 3.0], stop_gradient=False)


class Exp(oarlock.PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(y := x.exp())
        return y

    @staticmethod
    def backward(ctx, gradient):
        return gradient * ctx.saved_tensor()[0]


def test_a_long_chain_fits_a_small_stack_and_is_freed():
    code = """
        import ctypes, threading, oarlock

        class Heap(ctypes.Structure):
            _fields_ = [("before", ctypes.c_size_t * 7), ("used", ctypes.c_size_t),
                        ("after", ctypes.c_size_t * 2)]

        class Same(oarlock.PyLayer):
            forward = staticmethod(lambda ctx, x: ctx.save_for_backward(x) or x)
            backward = staticmethod(lambda ctx, gradient: gradient)

        def bytes_in_use():
            process = ctypes.CDLL(None)
            if hasattr(process, "__sanitizer_get_current_allocated_bytes"):
                return process["__sanitizer_get_current_allocated_bytes"]()
            process.mallinfo2.restype = Heap
            return process.mallinfo2().used

        def chain(length, step, runs):
            x = y = oarlock.to_tensor([1.0], stop_gradient=False)
            for _ in range(length):
                y = step(y)
            held = bytes_in_use()
            if runs:
                y.backward(retain_graph=True)
                assert x.grad.item() == 1
            return held

        def main():
            one = oarlock.ones([1])
            for step, length in [(lambda y: y * one, 100_000), (Same.apply, 10_000)]:
                chain(100, step, True)
                before = bytes_in_use()
                held = min(chain(length, step, runs) for runs in (True, False)) - before
                print(held > 100 * length, bytes_in_use() - before < held / 50)

        threading.stack_size(1 << 20)
        threading.Thread(target=main).start()
    """
    assert python(code).stdout == "True True\nTrue True\n"


@pytest.mark.parametrize("function", [oarlock.exp, oarlock.log, Exp.apply])
def test_a_dropped_graph_lets_go_of_what_it_saved_without_the_collector(function):
    array = np.ones(3, "f4")
    alive, x = weakref.ref(array), oarlock.from_dlpack(array)
    x.stop_gradient = False
    gc.disable()
    try:
        y = function(x) * x
        del array, x
        assert alive() is not None
        del y
        assert alive() is None
    finally:
        gc.enable()


def test_a_pass_frees_saved_tensors_and_leaves_the_graph_readable():
    array = np.ones(3, "f4")
    alive, y = weakref.ref(array), leaf() * oarlock.from_dlpack(array)
    del array
    assert alive() is not None
    y.backward()
    assert alive() is None and y.grad_fn.next_functions[0].name() == "GradNodeAccumulation"


def test_gradients_never_share_their_elements():
    x, y, seed = leaf(), leaf(), oarlock.ones([3])
    (x + y).backward(seed)
    x.grad.scale_(2)
    first, second = oarlock.grad(x + y, [x, y], seed)
    first.scale_(3)
    z = leaf()
    z.register_hook(lambda gradient: gradient.scale_(5))
    (z + leaf()).backward(seed)
    assert [t.tolist()[0] for t in (x.grad, y.grad, first, second, z.grad, seed)] == [
        2,
        1,
        3,
        1,
        5,
        1,
    ]


def test_an_operation_in_place_may_save_its_own_operand():
    x, w = leaf(), leaf(4.0, 5.0, 6.0)
    (x * 1).multiply_(w).backward()
    assert (x.grad.tolist(), w.grad.tolist()) == ([4, 5, 6], [1, 2, 3])


def test_a_py_layer_has_higher_orders_through_a_saved_output():
    x = leaf()
    (first,) = oarlock.grad(Exp.apply(x), x, create_graph=True)
    np.testing.assert_allclose(oarlock.grad(first, x)[0].numpy(), np.exp([1, 2, 3]), 1e-6)


def test_a_py_layer_can_mark_outputs_and_take_missing_gradients():
    class Three(oarlock.PyLayer):
        @staticmethod
        def forward(ctx, x):
            ctx.mark_non_differentiable(signs := x.sign())
            ctx.set_materialize_grads(False)
            return x * 2, x * 3, signs

        @staticmethod
        def backward(ctx, double, triple, signs):
            assert triple is None and signs is None
            return double * 2

    x = leaf()
    double, _, signs = Three.apply(x)
    double.backward()
    assert signs.stop_gradient and x.grad.tolist() == [2, 2, 2]


def test_a_node_shows_its_tensors_and_their_gradients():
    x, seen = leaf(), []
    x.name = "weights"
    first, _, _ = oarlock.split(x, 3)
    first.grad_fn.register_prehook(
        lambda all: seen.extend(g if g is None else g.item() for g in all)
    )
    (first * 4).backward()
    assert seen == [4, None, None] and first.grad_fn.next_functions == [x.grad_fn]
    assert x.grad_fn.input_meta() == [("weights", np.float32, (3,))]


def test_recording_is_switched_for_one_thread_and_restored_after_an_error():
    x = leaf()
    assert oarlock.no_grad(lambda: x * 2)().stop_gradient
    with pytest.raises(KeyError), oarlock.no_grad(), ThreadPoolExecutor() as pool:
        assert not pool.submit(lambda: x * 2).result().stop_gradient
        assert not oarlock.enable_grad()(lambda: x * 2)().stop_gradient
        raise KeyError
    with oarlock.set_grad_enabled(False):
        assert not oarlock.is_grad_enabled()
    assert oarlock.is_grad_enabled()


def test_threads_accumulate_into_one_leaf():
    w = oarlock.to_tensor(np.ones((160, 160), "f4"), stop_gradient=False)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: (oarlock.ones([2 + n % 5, 160]) @ w).backward(), range(100)))
    assert np.all(w.grad.numpy() == 400)


def hooked(hook):
    y = leaf() * 2
    y.register_hook(hook)
    y.backward()


def changed_after_saving(function):
    y = function(leaf())
    y.detach().zero_()
    y.backward()


def twice(y):
    y.backward()
    y.backward()


MISUSES = [
    (lambda: twice(leaf() * 2), "ScaleGradNode: an earlier backward pass freed the graph"),
    (lambda: twice(Exp.apply(leaf())), "GradNodePyLayer_Exp: an earlier backward pass"),
    (lambda: changed_after_saving(oarlock.exp), "ExpGradNode: its result 0, f32.3., has been chan"),
    (lambda: changed_after_saving(Exp.apply), "a PyLayer saved has been changed in place"),
    (lambda: leaf().backward(oarlock.ones([2])), r"shape \[2\] for a tensor of shape \[3\]"),
    (lambda: leaf().backward([1, 2, 3]), "grad_tensor must be tensors, not int"),
    (lambda: hooked(lambda gradient: gradient[:1]), r"a hook gave a gradient of shape \[1\]"),
    (lambda: hooked(lambda gradient: 3), "a hook gives a tensor or None, not int"),
    (lambda: oarlock.grad(leaf() * 2, leaf().detach()), "input 0, which stops gradients"),
    (lambda: oarlock.grad([None], leaf()), "expected a tensor, got none"),
    (lambda: oarlock.grad(x := leaf(), x, [None, None]), "got 2 gradients for 1 tensors"),
    (lambda: leaf().add_(1), "a leaf that needs gradients cannot be changed in place"),
    (lambda: setattr(leaf(), "grad", oarlock.ones([])), "a gradient of shape"),
]


@pytest.mark.parametrize(("action", "message"), MISUSES, ids=[text for _, text in MISUSES])
def test_misuse_is_explained(action, message):
    with pytest.raises(oarlock.Error, match=message):
        action()


def test_what_a_hook_raises_comes_out_of_backward():
    with pytest.raises(ZeroDivisionError):
        hooked(lambda gradient: 1 / 0)
    assert oarlock.is_grad_enabled()
