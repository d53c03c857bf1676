"""Refusals, LoD's inputs and outputs, and the operators for which Paddle is no oracle."""

import numpy as np
import pytest

import oarlock

X = np.random.default_rng(0).uniform(-2, 2, (2, 3, 4)).astype(np.float32)
TAKES_X = '%x = builtin.input {name = "x"} : f32[?,?,?]\n'
SEQUENCES = '%x = builtin.input {name = "x"} : !paddle.dense_tensor<f32[?,1], 1>\n'
ROWS = np.arange(5, dtype=np.float32).reshape(5, 1)


def session_of(text, **options):
    program = f'{text}\nbuiltin.output(%y) {{name = "y"}}\n'
    return oarlock.Session(program.encode(), options=options)


def result_of(text, x=X):
    return session_of(TAKES_X + text).run([x])["y"]


def test_rms_norm():
    y = result_of("""
        %w = builtin.constant [1.0, 2, 3, 4] : f32[4]
        %y, %unused = paddle.rms_norm(%x, %w) {epsilon = 0.5}""")
    want = X / np.sqrt((X * X).mean(-1, keepdims=True) + 0.5) * [1, 2, 3, 4]
    np.testing.assert_allclose(y, want, 1e-6)


def test_sync_batch_norm_uses_the_stored_statistics():
    y = result_of("""
        %m = builtin.constant [1.0, 2, 3] : f32[3]
        %y, %a, %b, %c, %d, %e = paddle.sync_batch_norm(%x, %m, %m) {is_test=true, epsilon=1}""")
    stored = np.array([[1], [2], [3]])
    np.testing.assert_allclose(y, (X - stored) / np.sqrt(stored + 1), atol=1e-6)


@pytest.mark.parametrize("axes", [2, 3])
def test_depthwise_convolution_with_a_bias(axes):
    x = X.reshape(1, 2, *[1] * (axes - 2), 3, 4)
    session = session_of(f"""
        %x = builtin.input {{name = "x"}} : f32{list(x.shape)}
        %w = builtin.constant [1.0, 2, 3, 4] : f32{[2, *[1] * axes, 2]}
        %b = builtin.constant [10.0, 20] : f32[2]
        %y = paddle.depthwise_conv{axes}d_bias(%x, %w, %b) {{groups = 2}}""")
    want = [X[0, :, :-1] + 2 * X[0, :, 1:] + 10, 3 * X[1, :, :-1] + 4 * X[1, :, 1:] + 20]
    np.testing.assert_allclose(session.run([x])["y"].squeeze(), want, 1e-6)


def test_channel_wise_quantisation():
    y = result_of("%y, %s = paddle.fake_channel_wise_quantize_abs_max(%x) {quant_axis = 1}")
    np.testing.assert_array_equal(y, np.round(X / np.abs(X).max((0, 2), keepdims=True) * 127))


def test_shape_broadcast():
    y = result_of(
        """
        %s = paddle.shape64(%x)
        %t = paddle.full_int_array {value = [5, 1, 7, 1]}
        %y = paddle.shape_broadcast(%s, %t)""",
        X[:, :1],
    )
    assert y.tolist() == [5, 2, 7, 4]


def test_lists_and_arrays_give_back_their_tensors():
    y = result_of("""
        %i = paddle.full {shape = [1], value = 0, dtype = "int64"}
        %list = paddle.combine(%i, %x)
        %second = paddle.vec_slice(%list) {index = 1}
        %empty = paddle.create_array
        %written = paddle.array_write(%empty, %second, %i)
        %copy = paddle.assign_array(%written)
        %y = paddle.array_read(%copy, %i)""")
    np.testing.assert_array_equal(y, X)


def test_a_squeezed_output_has_the_rank_of_each_run():
    text = (
        TAKES_X
        + """
        %axes = paddle.full_int_array {value = [1, 2]}
        %squeezed = paddle.squeeze(%x, %axes)
        %one = paddle.full {shape = [1], value = 1.0}
        %y = paddle.scale(%squeezed, %one)
        builtin.output(%y) {name = "y"}"""
    )
    program = oarlock.load_program(text.encode())
    pruned = oarlock.static.normalize_program(oarlock.optimize(program), ["x"], ["y"])
    for x, shape in ((X, (2, 3, 4)), (X[:, :1], (2, 4)), (X[:1, :1, :1], (1,))):
        for model in (text.encode(), program, pruned):
            y = oarlock.Session(model).run([x])["y"]
            np.testing.assert_array_equal(y, x.reshape(shape), strict=True)
        for stop_gradient in (True, False):
            y = oarlock.Model(program)(oarlock.to_tensor(x, stop_gradient=stop_gradient))
            np.testing.assert_array_equal(y.numpy(), x.reshape(shape), strict=True)


def test_a_failed_assertion_fails_only_its_run():
    session = session_of(
        TAKES_X
        + """
        %y = paddle.all(%x)
        paddle.assert(%y)"""
    )
    with pytest.raises(oarlock.Error, match="assertion failed"):
        session.run([X * 0])
    assert session.run([X])["y"]


def test_offsets_are_an_input_only_where_something_reads_them():
    assert [x.name for x in session_of(SEQUENCES + "%y = paddle.relu(%x)").inputs] == ["x"]
    session = session_of(SEQUENCES + '%y, %i = paddle.sequence_pool(%x) {pooltype = "SUM"}')
    assert session.run({"x": ROWS, "x.lod": np.array([0, 2, 5])})["y"].tolist() == [[1], [9]]


@pytest.mark.parametrize("offsets", [[0, 2, 4], [0, 2, 9], [0, 4, 2, 5], [1, 5], [0, -1, 5], []])
def test_offsets_that_do_not_divide_the_rows_are_refused(offsets):
    session = session_of(SEQUENCES + "%y, %i = paddle.sequence_pool(%x)")
    with pytest.raises(oarlock.Error, match=r"x\.lod"):
        session.run({"x": ROWS, "x.lod": np.array(offsets, np.int64)})


def test_outputs_give_their_offsets_on_request():
    session = session_of(SEQUENCES + "%y = paddle.relu(%x)", **{"paddle.lod_outputs": "true"})
    assert session.run({"x": ROWS, "x.lod": np.array([0, 2, 5])})["y.lod"].tolist() == [0, 2, 5]


def test_detections_have_a_lod_by_image():
    session = session_of(
        """
        %s = builtin.input {name = "s"} : f32[?,1,2]
        %b = builtin.input {name = "b"} : f32[?,2,4]
        %y, %i, %n = paddle.multiclass_nms3(%b, %s)
            {score_threshold = 0.5, nms_top_k = 9, keep_top_k = 9, background_label = -1}""",
        **{"paddle.lod_outputs": "true"},
    )
    boxes = np.float32([[[0, 0, 1, 1], [2, 2, 3, 3]]] * 3)
    scores = np.float32([[[1, 1]], [[0, 0]], [[0, 1]]])
    assert session.run([scores, boxes])["y.lod"].tolist() == [0, 2, 2, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("%y, %s = paddle.fused_dropout_add(%x, %x)", "fused_dropout_add.*training"),
        (
            "%a = paddle.full_int_array {value = [0]}\n%i = paddle.unsqueeze(%x, %a)\n"
            "%y, %m = paddle.fractional_max_pool2d(%i) {output_size = [2, 2]}",
            "fractional_max_pool2d.*random",
        ),
        ("%y, %i = paddle.sequence_pool(%x)", "sequence_pool needs a LoD"),
        ("%y = paddle.softmax(%x) {axis = 3}", "softmax.*no axis 3"),
        ("%y = paddle.relu(%x) {fused = true}", "relu.*fused"),
        ('%y = paddle.cast(%x) {dtype = "float8"}', "cast.*float8"),
        ("%y = paddle.conv2d(%x, %x)", "conv2d.*rank 4"),
        ("%y = paddle.stack(%x)", "stack.*not a list"),
        ("%a, %y, %b = paddle.layer_norm(%x)", "layer_norm"),
        ("%p = paddle.mean_all(%x)\n%y, %m = paddle.dropout(%x, none, %p)", "dropout.*training"),
        ("%a = paddle.numel(%x)\n%y = paddle.sum(%x, %a)", "sum.*axis must be a constant"),
        ("%y = paddle.inverse(%x)", "inverse.*square"),
        ('%l = paddle.combine(%x)\n%y, %a, %b = paddle.einsum(%l) {equation = "ij"}', "not fit"),
    ],
)
def test_refusals_name_the_operator_and_the_cause(text, message):
    with pytest.raises(oarlock.Error, match=message):
        result_of(text)
