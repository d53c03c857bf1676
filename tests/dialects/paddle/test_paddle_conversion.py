"""Writes each differential case in both formats, and has Paddle run what was written."""

import pytest
from paddle_cases import CASES, NEW, OLD
from paddle_cases.case import GpuCase
from paddle_exports import QUICK_SHARE, exported, feeds_of
from paddle_results import assert_all_same

import oarlock
from converting import outputs_of, run_on_paddle, save_with_inputs

SUFFIXES = {OLD: ".pdmodel", NEW: ".json"}
# The release that exported a case, and the one that it is written for.
ROUTES = [(OLD, NEW), (NEW, OLD), (OLD, OLD), (NEW, NEW)]

# Parts of the cases that Paddle itself computes differently on a route, or fails on.
RELEASES_DIFFER = {
    "P.round(x)": "halves round to even since 3.0",
    "F.grid_sample(x, g, 'nearest')": "halves round to even since 3.0",
    "'...ij,...j->...i'": "the releases broadcast an ellipsis differently",
    "scale=1.7, align_corners=False": "PIR has only the second version of each interpolation",
    "legacy('lod_reset'": "Paddle 3.3.1 cannot run lod_reset",
}
PREDICTOR_FAILS = {"Cell(4, 6)(x)": "the predictor of Paddle 3.3.1 loses one of two equal outputs"}
LOD_IS_LOST = {
    "pool(legacy('multiclass_nms": "multiclass_nms3 is written, which gives Paddle no LoD"
}
DIFFERENCES = {
    (OLD, OLD): LOD_IS_LOST,
    (OLD, NEW): RELEASES_DIFFER | PREDICTOR_FAILS | LOD_IS_LOST,
    (NEW, OLD): RELEASES_DIFFER,
    (NEW, NEW): PREDICTOR_FAILS,
}


def is_quick(case):
    return int(case.key, 16) % (4 * QUICK_SHARE) == 0


def cases_of(route):
    """Paddle 3 runs legacy operators, but Paddle 2 need not run what only Paddle 3 exports."""
    source, target = route
    return [
        case
        for case in CASES.values()
        if source in case.versions
        and (target in case.versions or source == OLD)
        and not isinstance(case, GpuCase)
    ]


@pytest.fixture(scope="module")
def converted(pytestconfig, tmp_path_factory):
    """Gives a case's graph after Paddle has run it, or the writer's error, and its results."""
    routes = {}

    def convert(route, case, folder):
        results = max(exported(route[0], case, pytestconfig).glob("*.npz"))
        program = oarlock.load_program(results.with_suffix(""))
        try:
            return save_with_inputs(
                program, folder / case.key, SUFFIXES[route[1]], feeds_of(case)
            ), results
        except oarlock.Error as error:
            return error, results

    def get(route, case):
        if route not in routes:
            folder, is_full = tmp_path_factory.mktemp("converted"), pytestconfig.getoption("--full")
            done = {
                c.key: convert(route, c, folder) for c in cases_of(route) if is_full or is_quick(c)
            }
            run_on_paddle(
                route[1], [g for g, _ in done.values() if not isinstance(g, oarlock.Error)]
            )
            routes[route] = done
        return routes[route][case.key]

    return get


@pytest.mark.parametrize(
    ("route", "case"),
    [
        pytest.param(
            route,
            case,
            id=f"{' to '.join(route)} {case.title}",
            marks=() if is_quick(case) else pytest.mark.slow,
        )
        for route in ROUTES
        for case in cases_of(route)
    ],
)
def test_paddle_gives_the_same_results(converted, route, case):
    graph, results = converted(route, case)
    if isinstance(graph, oarlock.Error):
        assert route[0] != route[1] and "counterpart" in str(graph)
        pytest.skip("the other format has no such operator")
    for part, reason in DIFFERENCES.get(route, {}).items():
        if part in case.source:
            pytest.skip(reason)
    assert_all_same(outputs_of(graph), results, f"Paddle {route[1]}")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", SUFFIXES.values())
@pytest.mark.parametrize(
    "case",
    [c for c in CASES.values() if isinstance(c, GpuCase) and OLD in c.versions],
    ids=lambda case: case.title,
)
def test_what_paddle_runs_only_on_a_gpu_keeps_its_meaning(pytestconfig, tmp_path, case, suffix):
    folder = exported(OLD, case, pytestconfig)
    oarlock.load_program(folder / "fixed").save(tmp_path / f"model{suffix}")
    session, feeds = oarlock.Session(tmp_path), feeds_of(case)
    outputs = session.run({x.name: feeds[x.name] for x in session.inputs})
    assert_all_same(outputs, folder / "fixed.npz", "cpu")
