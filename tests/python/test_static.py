"""`oarlock.static` on what Paddle saved, and Paddle on what it saves."""

import json
import shutil
import textwrap

import numpy as np
import pytest

import oarlock
from oarlock import static
from project import BUILD, CORPUS, corpus_model, paddle_python, require
from running import DIGITS_MODEL, DIGITS_SAMPLE, python, run_process
from support.sanitizer import preloading

both_releases = pytest.mark.parametrize("release", ["2.6.2", "3.3.1"])


def checkpoint(release, item):
    """The item's folder, and what it holds."""
    folder = (
        require(CORPUS.parent / "checkpoints", "../shared/checkpoints") / f"paddle-{release}" / item
    )
    as_array = lambda d: np.array(d["data"], d["dtype"]).reshape(d["shape"]) if "dtype" in d else d
    return folder, json.loads((folder / "expected.json").read_text(), object_hook=as_array)


def graph_in(folder):
    return next(path for path in folder.glob("model.*") if path.suffix in (".json", ".pdmodel"))


def empty_program(release):
    return static.deserialize_program(
        graph_in(checkpoint(release, "inference_model")[0]).read_bytes()
    )


def values_of(program):
    return {info.name: program.parameter(info.name) for info in program.parameters}


def assert_identical(got, want):
    describe = lambda state: {name: (a.dtype, a.shape, a.tobytes()) for name, a in state.items()}
    assert describe(got) == describe(want)


def contents_of(folder):
    return {
        path.name: path.read_bytes() for path in folder.iterdir() if path.name != "expected.json"
    }


@pytest.mark.parametrize("release", ["2.6.2", "3.2.2", "3.3.1"])
def test_inference_model(release, tmp_path):
    folder, expected = checkpoint(release, "inference_model")
    executor = static.Executor()
    program, feeds, fetches = static.load_inference_model(folder / "model", executor)
    assert_identical(values_of(program), expected["parameters"])
    assert (feeds, [fetch.name for fetch in fetches]) == (["x"], list(expected["outputs"]))
    static.save_inference_model(tmp_path / "new/v1.0", feeds, fetches, executor)
    assert (tmp_path / f"new/v1.0{graph_in(folder).suffix}").exists()
    again, _, _ = static.load_inference_model(tmp_path / "new/v1.0", executor)
    for each in (program, again):
        (got,) = executor.run(each, feed=expected["inputs"], fetch_list=fetches)
        np.testing.assert_allclose(
            got, *expected["outputs"].values(), expected["rtol"], expected["atol"]
        )


@both_releases
def test_inference_model_by_file_names_and_from_bytes(release):
    folder, expected = checkpoint(release, "inference_model")
    graph, weights = graph_in(folder), folder / "model.pdiparams"
    for prefix, model, params in [
        (folder, graph.name, weights.name),
        (folder, "model", weights.name),
        (None, graph.read_bytes(), weights.read_bytes()),
    ]:
        program = static.load_inference_model(
            prefix, None, model_filename=model, params_filename=params
        )[0]
        assert_identical(values_of(program), expected["parameters"])


@both_releases
def test_a_training_checkpoint_is_read_and_written_back(release, tmp_path):
    folder, expected = checkpoint(release, "static_save")
    program = oarlock.load_program(graph_in(folder))
    static.load(program, folder / "model")
    assert_identical(values_of(program), expected["model.pdparams"] | expected["model.pdopt"])
    assert_identical(static.load_program_state(folder / "model.pdparams"), values_of(program))
    static.save(program, tmp_path / "model")
    for name in ("model.pdparams", "model.pdopt"):
        assert_identical(oarlock.load(tmp_path / name), expected[name])
    assert graph_in(tmp_path).read_bytes() == graph_in(folder).read_bytes()


SAVE_CHECKPOINT = """
    import resource, signal, sys
    import numpy as np, oarlock
    from oarlock import static

    graph, prefix, number, *size_limit = sys.argv[1:]
    program = oarlock.load_program(graph)
    for name, dtype, shape in program.parameters:
        program.set_parameter(name, np.full(shape, int(number), dtype))
    for limit in size_limit:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), int(limit)))
    static.save(program, prefix)
"""


def save_numbered_checkpoint(prefix, number, *size_limit, renames=-1):
    """Fills every variable with `number`, in a process that ends after that many renames."""
    graph = graph_in(checkpoint("2.6.2", "static_save")[0])
    killer = BUILD / "tests/plugins/formats/kill_at_rename.so"
    env = preloading(killer) | {"RENAMES": renames}
    return python(SAVE_CHECKPOINT, graph, prefix, number, *size_limit, env=env, status=(0, 1, 9))


def number_of_checkpoint(prefix):
    (number,) = {x for value in static.load_program_state(prefix).values() for x in value.flat}
    return number


def test_a_kill_at_any_step_leaves_one_checkpoint(tmp_path):
    prefix, numbers = tmp_path / "model", [0]
    save_numbered_checkpoint(prefix, 0).check_returncode()
    for renames in range(1, 30):
        # Each save finds what the kill before it left.
        result = save_numbered_checkpoint(prefix, renames, renames=renames)
        numbers.append(number_of_checkpoint(prefix))
        assert numbers[-1] in (numbers[-2], renames)
        if result.returncode == 0:
            break
    assert numbers[1] == 0 and numbers[-1] == renames and len(set(numbers)) > 2
    assert not list(tmp_path.glob(".model*"))


def test_a_full_disk_leaves_the_old_checkpoint(tmp_path):
    save_numbered_checkpoint(tmp_path / "model", 1).check_returncode()
    before = contents_of(tmp_path)
    result = save_numbered_checkpoint(tmp_path / "model", 2, len(before["model.pdparams"]) + 1)
    assert "model: File too large" in result.stderr
    assert contents_of(tmp_path) == before


def test_an_inference_model_is_cut_out_of_a_training_program(tmp_path):
    folder, expected = checkpoint("2.6.2", "static_save")
    program = oarlock.load_program(graph_in(folder))
    static.load(program, folder / "model")
    softmax = next(op.location for op in program.operations if op.name == "paddle.softmax")
    static.save_inference_model(tmp_path / "model", "x", softmax, program=program)
    assert_identical(values_of(oarlock.load_program(tmp_path)), expected["model.pdparams"])
    trained = checkpoint("2.6.2", "inference_model")[1]
    got = oarlock.Session(tmp_path).run(trained["inputs"])[softmax]
    np.testing.assert_allclose(got, *trained["outputs"].values(), trained["rtol"], trained["atol"])


@both_releases
@pytest.mark.parametrize(
    ("item", "filename"), [("save_vars_separate", None), ("save_vars_combined", "params")]
)
def test_vars_are_read_and_written_byte_for_byte(release, item, filename, tmp_path):
    (folder, expected), program = checkpoint(release, item), empty_program(release)
    with pytest.raises(oarlock.Error, match="has no value"):
        oarlock.Session(program)
    static.io.load_vars(None, folder, program, predicate=lambda v: v.persistable, filename=filename)
    assert_identical(values_of(program), expected["value"])
    static.io.save_vars(None, tmp_path / "new", program, filename=filename)
    assert contents_of(tmp_path / "new") == contents_of(folder)

    other = empty_program(release)
    static.load(other, folder / (filename or ""))
    assert_identical(values_of(other), expected["value"])


def test_some_vars_go_through_bytes():
    source, target = oarlock.load_program(DIGITS_MODEL), oarlock.load_program(DIGITS_MODEL)
    chosen = [variable for variable in static.list_vars(source) if variable.is_parameter][:2]
    for variable in chosen:
        variable.set_value(variable.get_value() + 1)
    stream = static.save_vars(None, None, vars=chosen)
    static.load_vars(None, None, target, vars=[v.name for v in reversed(chosen)], filename=stream)
    assert_identical(values_of(target), values_of(source))


def test_an_executor_sees_a_changed_parameter():
    program, feeds, fetches = static.load_inference_model(DIGITS_MODEL, None)
    executor, feed = static.Executor("cpu"), {feeds[0]: np.load(DIGITS_SAMPLE)}
    (before,) = executor.run(program, feed, fetches)
    static.set_program_state(
        program, {name: value / 2 for name, value in values_of(program).items()}
    )
    (after,) = executor.run(program, feed, fetches)
    assert not np.allclose(before, after)
    assert np.array_equal(after, *oarlock.Session(program).run(feed).values())


def test_a_model_is_cut_in_two(tmp_path):
    program = oarlock.load_program(corpus_model("mtcnn_pnet"))
    (x,), middle = (
        program.inputs,
        next(op.location for op in program.operations if op.name == "paddle.pool2d"),
    )
    static.save_inference_model(tmp_path / "front/model", x, middle, program=program)
    static.save_inference_model(
        tmp_path / "back/model", [middle, x], program.outputs, program=program, legacy_format=False
    )
    front, back = (oarlock.load_program(tmp_path / part) for part in ("front", "back"))
    assert len(front.parameters) + len(back.parameters) == len(program.parameters)
    image = np.random.default_rng(0).random((1, 3, 12, 12), np.float32)
    run = lambda model, inputs: oarlock.Session(model, "reference").run(inputs)
    for got, want in zip(
        run(back, run(front, [image])).values(), run(program, [image]).values(), strict=True
    ):
        np.testing.assert_allclose(got, want, atol=1e-5)


def test_mistakes_are_explained_and_change_nothing(tmp_path):
    program = oarlock.load_program(DIGITS_MODEL)
    before, prefix = values_of(program), tmp_path / "model"
    *_, last = before
    oarlock.save(
        {name: value + 1 for name, value in before.items()} | {last: np.zeros(99)},
        tmp_path / "odd.pdparams",
    )
    oarlock.save({}, tmp_path / "none.pdparams")
    shutil.copy(DIGITS_MODEL / "inference.pdiparams", tmp_path / "all")
    for words, mistake in {
        "no such file": lambda: static.load(program, prefix),
        "no value is stored": lambda: static.load(program, tmp_path / "none"),
        r"float64\[99\]": lambda: static.load(program, tmp_path / "odd"),
        "not the 1": lambda: static.load_vars(None, tmp_path, program, [last], filename="all"),
        "outside": lambda: static.load_vars(None, tmp_path / "sub", program, ["../all"]),
        "no default program": lambda: static.save_vars(None, tmp_path),
        "prefix": lambda: static.save(program, f"{tmp_path}/"),
        "no value named 'y'": lambda: static.save_inference_model(prefix, [], "y", program=program),
        "not fed": lambda: static.save_inference_model(
            prefix, [], program.outputs, program=program
        ),
        "does not take": lambda: static.save_inference_model(
            prefix, [], [], program=program, color=True
        ),
    }.items():
        with pytest.raises(oarlock.Error, match=words):
            mistake()
    assert_identical(values_of(program), before)
    assert not list(tmp_path.glob("model*"))


@both_releases
def test_paddle_loads_what_is_saved(release, tmp_path):
    folder, expected = checkpoint(release, "inference_model")
    program, feeds, fetches = static.load_inference_model(folder / "model", None)
    static.save(program, tmp_path / "checkpoint")
    static.save_vars(None, tmp_path / "vars", program)
    static.set_program_state(
        program, {name: value * 0 for name, value in values_of(program).items()}
    )
    static.save_inference_model(tmp_path / "blank", feeds, fetches)
    np.save(tmp_path / "x.npy", expected["inputs"]["x"])
    script = """
        import numpy as np, paddle
        from paddle import static
        paddle.enable_static()
        executor, results = static.Executor(paddle.CPUPlace()), []
        is_parameter = lambda variable: variable.persistable and variable.name[-2:] == "_0"
        for restore in (
            lambda program: static.load(program, "./checkpoint", executor),
            lambda program: static.io.load_vars(executor, "vars", program, predicate=is_parameter),
        ):
            program, feeds, fetches = static.load_inference_model("./blank", executor)
            restore(program)
            results += executor.run(program, {feeds[0]: np.load("x.npy")}, fetches)
        np.save("y.npy", results)
    """
    run_process(paddle_python(release), "-c", textwrap.dedent(script), cwd=tmp_path)
    want = 2 * list(expected["outputs"].values())
    np.testing.assert_allclose(
        np.load(tmp_path / "y.npy"), want, expected["rtol"], expected["atol"]
    )
