"""An endless loop ends at a timeout, a cancel call or Ctrl-C."""

import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oarlock
from fuzz.run import cpu_seconds
from project import COMMAND
from running import COUNT_UP, command

FOR_EVER, BRIEFLY = [np.int64(2**62)], [np.int64(5)]
# Nothing but constants, which a pass might try to evaluate.
WITHOUT_INPUTS = COUNT_UP.replace('input {name = "limit"}', f"constant [{2**62}]").encode()


@pytest.fixture(params=["cpu", "reference"])
def session(request):
    session = oarlock.Session(COUNT_UP.encode(), request.param)
    yield session
    assert session.run(BRIEFLY, timeout=600, cancel=oarlock.CancelToken())["count"] == 5


def error_of(session, inputs, **stopping):
    with pytest.raises(oarlock.Error) as caught:
        session.run(inputs, **stopping)
    return caught.value


def test_a_timeout_ends_a_run_and_no_sooner(session):
    start = time.monotonic()
    error = error_of(session, FOR_EVER, timeout=0.05)
    assert time.monotonic() - start >= 0.05
    assert error.code == "cancelled" and "timeout of 0.05 s" in str(error)


def test_a_token_ends_its_own_runs_and_later_ones(session):
    first, second = oarlock.CancelToken(), oarlock.CancelToken()
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(error_of, session, FOR_EVER, cancel=t) for t in (first, first, second)]
        threading.Timer(0.05, first.cancel).start()
        codes = [run.result().code for run in runs[:2]]
        other_goes_on = not runs[2].done() and not second.is_cancelled
        second.cancel()
    assert codes == ["cancelled"] * 2 and other_goes_on and first.is_cancelled
    assert error_of(session, BRIEFLY, cancel=first).code == "cancelled"


def test_a_loop_of_constants_runs_only_in_a_run():
    assert error_of(oarlock.Session(WITHOUT_INPUTS), [], timeout=0.01).code == "cancelled"


@pytest.mark.parametrize(
    "stopping",
    [{"timeout": -1}, {"timeout": float("nan")}, {"timeout": "1"}, {"cancel": True}],
    ids=repr,
)
def test_a_bad_way_to_stop_is_named(stopping):
    error = error_of(oarlock.Session(COUNT_UP.encode()), BRIEFLY, **stopping)
    assert error.code == "invalid" and str(error).startswith(*stopping)


@pytest.fixture
def endless_model(tmp_path):
    (model := tmp_path / "endless.oir").write_bytes(WITHOUT_INPUTS)
    return model


@pytest.mark.parametrize("verb", ["run", "bench", "check"])
def test_the_command_times_out(endless_model, verb):
    assert "timeout of 0.05 s" in command(verb, endless_model, "--timeout", "0.05", status=1).stderr
    assert "seconds" in command(verb, endless_model, "--timeout", "soon", status=2).stderr


def test_ctrl_c_ends_the_command(endless_model):
    with subprocess.Popen(
        [COMMAND, "run", endless_model, "--timeout", "60"],
        # A shell starts background jobs with the signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # Loading takes far less, so by then the loop runs.
        while process.poll() is None and cpu_seconds(process.pid) < 0.5:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
