"""What `oarlock.inference` adds to Paddle's behaviour: threads, devices, memory and errors."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oarlock
from corpus_cases import Case
from oarlock.inference import Config, DataType, PredictorPool, create_predictor
from running import DIGITS_MODEL, DIGITS_SAMPLE, identity

GRAPH, WEIGHTS = DIGITS_MODEL / "inference.json", DIGITS_MODEL / "inference.pdiparams"
SUM = """
%a = builtin.input {name = "a"} : i64[?]
%b = builtin.input {name = "b"} : i64[?]
%y = tensor.add(%a, %b)
builtin.output(%y) {name = "y"}
"""
SEQUENCES = """
%x = builtin.input {name = "x"} : f32[?]
%offsets = builtin.input {name = "x.lod"} : i64[?]
builtin.output(%offsets) {name = "y"}
"""


def config_of(text):
    config = Config()
    config.set_model_buffer(text.encode(), len(text), b"", 0)
    return config


def feed(predictor, **inputs):
    for name, value in inputs.items():
        predictor.get_input_handle(name).copy_from_cpu(np.asarray(value))


def outputs_of(predictor):
    names = predictor.get_output_names()
    return {name: predictor.get_output_handle(name).copy_to_cpu() for name in names}


def run(predictor, **inputs):
    feed(predictor, **inputs)
    predictor.run()
    return outputs_of(predictor)


def in_another_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.fixture
def adder():
    return create_predictor(config_of(SUM))


@pytest.mark.parametrize(
    ("model", "arguments"),
    [
        ("lenet_per_variable", lambda folder: [folder]),
        ("ppocr_cls", lambda folder: [folder, "inference"]),
        ("bert_encoder_pir", lambda folder: [folder]),
    ],
)
def test_a_corpus_model_gives_paddles_outputs(model, arguments):
    case = Case(model)
    case.assert_matches(run(create_predictor(Config(*arguments(case.folder))), **case.inputs))


def test_the_named_weights_win_over_those_beside_the_graph(tmp_path):
    shutil.copy(GRAPH, tmp_path)
    (tmp_path / WEIGHTS.name).write_bytes(b"stale")
    config, image = Config(), np.load(DIGITS_SAMPLE)
    config.set_prog_file(tmp_path / GRAPH.name)
    config.set_params_file(WEIGHTS)
    want = oarlock.Session(DIGITS_MODEL).run([image])
    np.testing.assert_equal(run(create_predictor(config), image=image), want)
    with pytest.raises(oarlock.Error, match="absent.pdiparams"):
        create_predictor(Config(GRAPH, tmp_path / "absent.pdiparams"))


def test_a_pir_model_loads_from_buffers():
    config, image = Config(), np.load(DIGITS_SAMPLE)
    graph, weights = GRAPH.read_bytes(), WEIGHTS.read_bytes()
    config.set_model_buffer(graph + b"beyond", len(graph), bytearray(weights), len(weights))
    want = oarlock.Session(DIGITS_MODEL).run([image])
    np.testing.assert_equal(run(create_predictor(config), image=image), want)


def test_threads_that_share_handles_each_get_their_own_result(adder):
    count = 4
    a, y = adder.get_input_handle("a"), adder.get_output_handle("y")
    feed(adder, b=[100])
    # Every thread feeds before any runs, and runs before any reads.
    barrier = threading.Barrier(count, timeout=60)

    def client(number):
        results = []
        for turn in range(3):
            a.reshape([number + 1])
            a.copy_from_cpu(np.full(number + 1, 10 * number + turn))
            barrier.wait()
            adder.run()
            barrier.wait()
            results.append(y.copy_to_cpu().tolist())
        return results

    with ThreadPoolExecutor(count) as pool:
        results = list(pool.map(client, range(count)))
    assert results == [[[100 + 10 * n + t] * (n + 1) for t in range(3)] for n in range(count)]


def test_a_thread_that_lends_an_input_keeps_its_result(adder):
    run(adder, a=[1], b=[2])
    assert in_another_thread(lambda: run(adder, a=[10]))["y"] == [12]
    assert outputs_of(adder)["y"] == [3]


def test_one_thread_can_feed_another_run_and_any_read(adder):
    run(adder, a=[1], b=[2])
    with ThreadPoolExecutor(1) as runner:
        for a in 10, 20:
            feed(adder, a=[a])
            runner.submit(adder.run).result()
            assert outputs_of(adder)["y"] == [a + 2]
            assert in_another_thread(lambda: outputs_of(adder))["y"] == [a + 2]


def test_the_predictors_of_a_pool_have_their_own_handles():
    pool = PredictorPool(config_of(SUM), 3)
    for index in range(3):
        run(pool.retrieve(index), a=[index], b=[5])
    assert [outputs_of(pool.retrieve(index))["y"][0] for index in range(3)] == [5, 6, 7]


def test_a_failed_run_leaves_no_older_result(adder):
    run(adder, a=[1], b=[2])
    with pytest.raises(oarlock.Error):
        run(adder, a=[1, 2], b=[1, 2, 3])
    with pytest.raises(oarlock.Error, match="output 'y' holds no data"):
        outputs_of(adder)


def test_shared_data_is_read_at_the_run(adder):
    a = np.array([1])
    adder.get_input_handle("a").share_external_data(a)
    a[0] = 7
    assert run(adder, b=[1])["y"] == [8]


def test_indices_of_the_other_width_are_taken_if_they_fit(adder):
    assert run(adder, a=np.int32([1]), b=[2])["y"] == [3]
    assert adder.get_input_handle("a").type() == DataType.INT32
    with pytest.raises(oarlock.Error, match="dtype"):
        run(create_predictor(config_of(identity("i32[?]"))), x=[2**40])


def test_try_shrink_memory_releases_the_arena():
    predictor = create_predictor(Config(GRAPH, WEIGHTS))
    before = run(predictor, image=np.load(DIGITS_SAMPLE))
    assert predictor.try_shrink_memory() > 0
    assert predictor._session.memory_held == 0
    np.testing.assert_equal(run(predictor), before)


def backends_of(config):
    return {step.backend for step in create_predictor(config)._session.placement}


def test_a_custom_device_is_the_backend_of_that_name():
    config = config_of(SUM)
    config.enable_custom_device("reference")
    config.disable_gpu()
    assert backends_of(config) == {"reference"}


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda config: config.enable_use_gpu(100, 99), "cuda|hip"),
        (lambda config: config.enable_xpu(), "no backend 'xpu'"),
        (lambda config: config.enable_ipu(), "no backend 'ipu'"),
        (lambda config: config.enable_custom_device("npu", 0), "no backend 'npu'"),
        (lambda config: config.enable_custom_device("cpu", 3), "no cpu:3"),
    ],
)
def test_an_absent_device_is_an_error(ask, message):
    config = config_of(SUM)
    ask(config)
    with pytest.raises(oarlock.Error, match=message):
        create_predictor(config)


def test_a_request_for_the_gpu_can_be_taken_back():
    config = Config(GRAPH, WEIGHTS)
    config.enable_use_gpu(100, 1)
    assert (config.use_gpu(), config.gpu_device_id()) == (True, 1)
    config.disable_gpu()
    assert "cpu" in backends_of(config)


def test_the_thread_count_is_at_most_what_the_process_may_use():
    usable = oarlock.Session(SUM.encode()).threads
    for asked, want in [(1, 1), (0, 1), (usable + 8, usable)]:
        config = config_of(SUM)
        config.set_cpu_math_library_num_threads(asked)
        assert create_predictor(config)._session.threads == want


def test_tuning_switches_change_only_their_getters():
    config, image = Config(GRAPH, WEIGHTS), np.load(DIGITS_SAMPLE)
    want, untouched = run(create_predictor(config), image=image), Config(config)
    config.enable_mkldnn_bfloat16()
    config.enable_tensorrt_engine(workspace_size=1 << 20, precision_mode=Config.Precision.Half)
    config.switch_ir_optim(False)
    config.pass_builder().delete_pass("fc_fuse_pass")
    assert (config.tensorrt_engine_enabled(), config.ir_optim()) == (True, False)
    assert (untouched.tensorrt_engine_enabled(), untouched.ir_optim()) == (False, True)
    np.testing.assert_equal(run(create_predictor(config), image=image), want)


@pytest.mark.parametrize(
    ("lod", "message"),
    [
        ([], "call set_lod"),
        ([[0, 1], [0, 3]], "2 levels"),
        *[([offsets], "rise from 0 to its 3 rows") for offsets in ([], [1, 3], [0, 2], [0, 4, 3])],
        ([0, 3], "lists of integers"),
    ],
)
def test_a_wrong_lod_is_named(lod, message):
    predictor = create_predictor(config_of(SEQUENCES))
    with pytest.raises(oarlock.Error, match=message):
        predictor.get_input_handle("x").set_lod(lod)
        run(predictor, x=np.zeros(3, np.float32))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda p: create_predictor(Config()), "names no model"),
        (lambda p: create_predictor(Config("absent.json", "absent.pdiparams")), "absent.json"),
        (lambda p: create_predictor("model"), "from a Config"),
        (lambda p: Config(b"graph", b"weights"), "set_model_buffer"),
        (lambda p: Config().set_model_buffer(b"ab", 3, b"", 0), "holds 2 bytes, not 3"),
        (lambda p: Config().set_model_buffer(None, 0, b"", 0), "must be bytes"),
        (lambda p: Config().set_cpu_math_library_num_threads("2"), "must be an integer"),
        (lambda p: PredictorPool(config_of(SUM), 0), "positive integer"),
        (lambda p: PredictorPool(config_of(SUM), 2).retrieve(-1), "no predictor -1"),
        (lambda p: p.get_input_handle("y"), r"no input 'y', only \['a', 'b'\]"),
        (lambda p: p.get_output_handle("a"), "no output 'a'"),
        (lambda p: run(p, a=[1]), "input 'b' holds no data"),
        (lambda p: run(p, a=[1.5], b=[1]), "input 'a' has the wrong dtype"),
        (lambda p: feed(p, a=["word"]), "input 'a' needs numbers"),
        (lambda p: p.get_input_handle("a").copy_from_cpu([[1], []]), "needs an array"),
        (lambda p: p.get_input_handle("a").reshape([1.5]), "list of integers"),
        (lambda p: p.get_output_handle("y").copy_from_cpu([1]), "cannot be changed"),
        (lambda p: p.run([np.array([1])]), "one array for each"),
        (lambda p: p.register_output_hook(print), "no hooks"),
    ],
)
def test_a_mistake_is_named(adder, mistake, message):
    with pytest.raises(oarlock.Error, match=message):
        mistake(adder)
