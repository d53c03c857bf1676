"""Looking at what passes make of a model."""

from collections.abc import Sequence

from oarlock import _core
from oarlock._program import Program, Source, load_program
from oarlock._settings import Options, Passes, as_names, session_options


def optimize(
    model: Source | Program,
    device: str = "cpu",
    options: Options | None = None,
    *,
    passes: Passes | None = None,
) -> Program:
    """What a session would make of the model before it creates kernels."""
    settings = session_options(device, None, None, False, options, passes=passes)
    return Program(_core.optimize(load_program(model)._core, settings))


def run_passes(
    model: Source | Program,
    passes: Sequence[str],
    device: str = "cpu",
    options: Options | None = None,
) -> Program:
    """Runs only these passes, in order, on a copy. "lower" and "decompose" are the core's own."""
    settings = session_options(device, None, None, False, options)
    return Program(
        _core.run_passes(load_program(model)._core, as_names("passes", passes), settings)
    )


def differentiate(model: Source | Program, names: Sequence[str] = ()) -> Program:
    """A program that also takes "Y@GRAD" for each float output Y, and also gives "X@GRAD".

    The X are `names`: inputs, or parameters, which become inputs. By default they are all the float
    inputs. The result can be differentiated again, and a name that is taken then ends in "@GRAD2".
    """
    return Program(_core.differentiate(load_program(model)._core, as_names("names", names)))
