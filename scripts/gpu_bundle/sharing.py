"""The stage that passes PyTorch's and CuPy's tensors through a session without a copy."""

import importlib
from typing import Any

import oarlock
from scripts.gpu_bundle.report import NotRun, Report

DOUBLE = b"""
%x = builtin.input {name = "x"} : f32[?]
%y = tensor.add(%x, %x)
builtin.output(%y) {name = "y"}
"""
SIDE = 4096


def library(name: str, device: str) -> Any:
    if not device.startswith("cuda"):
        raise NotRun("it needs a cuda device")
    try:
        return importlib.import_module(name)
    except ImportError:
        raise NotRun(f"{name} is not installed") from None


def require_ordered(session: oarlock.Session, arrays: Any, ones: Any) -> None:
    """Each input comes from a product that is still being computed when the session gets it."""
    sums = []
    for step in range(1, 41):
        y = arrays.from_dlpack(session.run([(ones @ (ones * step)).reshape(-1)])["y"])
        # And each output is dropped while work that reads it is still queued.
        sums.append((ones @ y.reshape(SIDE, SIDE)).max())
    for step, total in enumerate(sums, 1):
        if float(total) != 2 * step * SIDE**2:
            raise ValueError(f"step {step} gave {float(total)}")


def with_torch(device: str) -> str:
    torch = library("torch", device)
    session = oarlock.Session(DOUBLE, device, strict=True)
    for stream in (torch.cuda.default_stream(device), torch.cuda.Stream(device)):
        with torch.cuda.stream(stream):
            require_ordered(session, torch, torch.ones(SIDE, SIDE, device=device))
    return "in order on the default stream and on another"


def with_cupy(device: str) -> str:
    cupy = library("cupy", device)
    session = oarlock.Session(DOUBLE, device, strict=True)
    with cupy.cuda.Device(int(device.partition(":")[2] or 0)):
        for stream in (cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True)):
            with stream:
                require_ordered(session, cupy, cupy.ones((SIDE, SIDE), "float32"))
    return "in order on the default stream and on another"


def sharing(report: Report) -> None:
    report.check("PyTorch", lambda: with_torch(report.device))
    report.check("CuPy", lambda: with_cupy(report.device))
