"""Compares oarlock with Paddle 2.6.2 and 3.3.1 on the small programs of paddle_cases."""

import pytest
from paddle_cases import CASES
from paddle_exports import exported, feeds_of, is_quick
from paddle_results import assert_all_same

import oarlock

SETTINGS = [("reference", {"passes": "off"}), ("cpu", {})]
MADE_BY_LOWERING = {
    "checked_lod",
    "max_pool_indices",
    "missing_lod",
    "roi_align_channels_last",
    "with_lod",
}
# Paddle cannot export these or run them on a CPU; test_paddle_lowering.py has them.
WITHOUT_ORACLE = {
    "assign_array",
    "create_array",
    "depthwise_conv2d_bias",
    "depthwise_conv3d_bias",
    "fake_channel_wise_quantize_abs_max",
    "rms_norm",
    "shape_broadcast",
    "sync_batch_norm",
    "vec_slice",
}


@pytest.mark.parametrize(
    ("version", "case"),
    [
        pytest.param(
            version,
            case,
            id=f"{version} {case.title}",
            marks=() if is_quick(case) else pytest.mark.slow,
        )
        for case in CASES.values()
        for version in case.versions
    ],
)
def test_gives_paddles_results(pytestconfig, version, case):
    feeds = feeds_of(case)
    recorded = sorted(exported(version, case, pytestconfig).glob("*.npz"))
    assert recorded
    for results in recorded:
        for device, options in SETTINGS:
            session = oarlock.Session(results.with_suffix(""), device, 1, options=options)
            outputs = session.run({x.name: feeds[x.name] for x in session.inputs})
            assert_all_same(outputs, results, device)


@pytest.mark.slow
def test_most_cases_also_run_with_open_dimensions(pytestconfig):
    folders = [exported(v, case, pytestconfig) for case in CASES.values() for v in case.versions]
    assert sum((folder / "open.npz").exists() for folder in folders) > 0.8 * len(folders)


@pytest.mark.slow
def test_every_operator_has_a_case(pytestconfig):
    used = {
        operation.name
        for case in CASES.values()
        for version in case.versions
        for operation in oarlock.load_program(
            exported(version, case, pytestconfig) / "fixed"
        ).operations
    }
    defined = {op.name for op in oarlock.operators() if op.name.startswith("paddle.")}
    unused = {name.removeprefix("paddle.") for name in defined - used}
    assert unused == MADE_BY_LOWERING | WITHOUT_ORACLE
