"""Exports differential cases with the Paddle of this interpreter, and records Paddle's results.

    python paddle_oracle.py FOLDER KEY...

Each case gets FOLDER/KEY with the models `fixed` and `open` and their results, or `error.txt`.
"""

import shutil
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import numpy as np
import paddle
from paddle_cases import CASES
from paddle_cases.case import GpuCase
from paddle_cases.vocabulary import NAMES


def flatten(results):
    if isinstance(results, list | tuple):
        return [leaf for result in results for leaf in flatten(result)]
    return [] if results is None else [results]


def declare(name, recipe, array, declared_shape):
    if recipe.stored:
        initializer = paddle.nn.initializer.Assign(array)
        return paddle.static.create_parameter(
            list(array.shape), recipe.dtype, name, default_initializer=initializer
        )
    # Listed values are sizes, axes and the like, whose count a real model knows.
    shape = list(array.shape) if recipe.values is not None else declared_shape(array.shape)
    if recipe.lod:
        return paddle.static.data(name, [-1, *array.shape[1:]], recipe.dtype, lod_level=1)
    return paddle.static.data(name, shape, recipe.dtype)


def feed_of(recipe, array):
    if not recipe.lod:
        return array
    lengths = np.diff(recipe.lod).tolist()
    return paddle.base.create_lod_tensor(array, [lengths], paddle.CPUPlace())


def save(case, source, prefix, declared_shape):
    arrays = case.arrays()
    fed = [name for name, recipe in case.inputs.items() if not recipe.stored]
    main, startup = paddle.static.Program(), paddle.static.Program()
    paddle.seed(1)
    np.random.seed(1)
    with (
        paddle.static.scope_guard(paddle.static.Scope()),
        paddle.utils.unique_name.guard(),
        paddle.static.program_guard(main, startup),
    ):
        values = {n: declare(n, r, arrays[n], declared_shape) for n, r in case.inputs.items()}
        results = flatten(eval(source, NAMES | values))
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        feeds = [values[name] for name in fed]
        # Old files keep every attribute and result, and some old operators fail without them.
        is_raw = "legacy(" in source or "unchecked(" in source
        options = {"program": main, "clip_extra": not is_raw}
        paddle.static.save_inference_model(str(prefix), feeds, results, executor, **options)


def run(case, prefix):
    arrays = case.arrays()
    with (
        paddle.static.scope_guard(paddle.static.Scope()),
        paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()),
    ):
        executor = paddle.static.Executor(paddle.CPUPlace())
        program, names, fetches = paddle.static.load_inference_model(str(prefix), executor)
        feed = {name: feed_of(case.inputs[name], arrays[name]) for name in names}
        outputs = executor.run(program, feed=feed, fetch_list=fetches, return_numpy=False)
        return [np.array(output) for output in outputs]


def export(case, prefix, declared_shape):
    """Saves the case's model and returns what Paddle computes with it."""
    save(case, case.source, prefix, declared_shape)
    if not isinstance(case, GpuCase):
        return run(case, prefix)
    with tempfile.TemporaryDirectory() as folder:
        save(case, case.meaning, Path(folder) / "model", list)
        return run(case, Path(folder) / "model")


def export_open(case, folder):
    """Paddle's Python layer needs some dimensions, so this leaves open as many as it accepts."""
    for declared_shape in (
        lambda shape: [-1] * len(shape),
        lambda shape: [size if axis == 1 else -1 for axis, size in enumerate(shape)],
        lambda shape: [size if axis else -1 for axis, size in enumerate(shape)],
    ):
        try:
            np.savez(folder / "open.npz", *export(case, folder / "open/model", declared_shape))
        except Exception:
            shutil.rmtree(folder / "open", ignore_errors=True)
        else:
            return


def record(case, folder):
    draft = folder.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        np.savez(draft / "fixed.npz", *export(case, draft / "fixed/model", list))
    except Exception:
        (draft / "error.txt").write_text(traceback.format_exc())
    else:
        if case.open_dims and any(r.shape and not r.stored for r in case.inputs.values()):
            export_open(case, draft)
    draft.rename(folder)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    paddle.enable_static()
    for key in sys.argv[2:]:
        print(CASES[key].title, flush=True)
        record(CASES[key], Path(sys.argv[1]) / key)
