"""Tiny models that ask for absurd work or memory get an answer or an error at once."""

import numpy as np
import pytest

import oarlock

HUGE = 2**40


def run(text, **inputs):
    declared = "".join(
        f'%{name} = builtin.input {{name = "{name}"}} : f32[{",".join("?" * len(shape))}]\n'
        for name, shape in inputs.items()
    )
    program = f'{declared}{text}\nbuiltin.output(%y) {{name = "y"}}'
    session = oarlock.Session(program.encode(), threads=1, memory_limit=1 << 24)
    return session.run([np.ones(shape, np.float32) for shape in inputs.values()], timeout=60)["y"]


NMS = (
    "%y, %i, %n = paddle.multiclass_nms3(%b, %s{}) {{score_threshold=0, nms_top_k=1, keep_top_k=1}}"
)


def test_suppression_of_no_boxes_in_countless_classes():
    assert run(NMS.format(""), b=(1, 0, 4), s=(1, HUGE, 0)).shape == (0, 6)


def test_suppression_in_countless_empty_images():
    with pytest.raises(oarlock.Error, match="memory_limit"):
        run(NMS.format(""), b=(HUGE, 0, 4), s=(HUGE, 1, 0))


def test_counts_of_boxes_are_integers():
    with pytest.raises(oarlock.Error, match="counts of boxes must be integers"):
        run(NMS.format(", %c"), b=(1, 2, 4), s=(1, 2), c=(1,))


def test_samples_are_limited_over_all_bins_of_a_box():
    text = "%y = paddle.roi_align(%x, %b) {pooled_height = 1000000, sampling_ratio = 65536}"
    with pytest.raises(oarlock.Error, match="more samples than the limit"):
        run(text, x=(1, 1, 2, 2), b=(1, 4))


def test_positions_of_maxima_in_an_empty_batch():
    text = "%y = paddle.max_pool_indices(%x, %x) {adaptive = true}"
    assert run(text, x=(0, 1, HUGE, 1)).shape == (0, 1, HUGE, 1)


def test_counts_of_boxes_are_refused_before_their_sum_can_overflow():
    counts = f'%c = paddle.full {{shape = [4], value = {HUGE}, dtype = "int64"}}\n'
    with pytest.raises(oarlock.Error, match=f"image 1 cannot have {HUGE} boxes: 0 are left"):
        run(counts + NMS.format(", %c"), b=(HUGE, 0, 4), s=(HUGE, 0))


def test_lists_of_operands_do_not_nest():
    doublings = "".join(f"%v{i + 1} = paddle.combine(%v{i}, %v{i})\n" for i in range(20))
    with pytest.raises(oarlock.Error, match="cannot hold another"):
        run(doublings + "%y = paddle.relu(%v0)", v0=(1,))


KEEP_ALL = "score_threshold = 0, nms_top_k = -1, keep_top_k = -1, background_label = -1"


# Each has 2^37 pairs of boxes to compare.
@pytest.mark.parametrize(
    "operation",
    [
        f"multiclass_nms3(%b, %s) {{{KEEP_ALL}, nms_threshold = 2}}",
        f"matrix_nms(%b, %s) {{{KEEP_ALL}}}",
    ],
)
def test_a_timeout_ends_the_suppression_of_one_class(operation):
    session = oarlock.Session(
        f"""%b = builtin.input {{name = "b"}} : f32[1,?,4]
        %s = builtin.input {{name = "s"}} : f32[1,1,?]
        %y, %i, %n = paddle.{operation}
        builtin.output(%y) {{name = "y"}}""".encode()
    )
    boxes = np.tile(np.float32([0, 0, 1, 1]), (1, 2**19, 1))
    with pytest.raises(oarlock.Error) as caught:
        session.run([boxes, np.ones((1, 1, 2**19), "f4")], timeout=0.2)
    assert caught.value.code == "cancelled"
