"""How each engine loads a model, at its best float32 settings. Runs in that engine's process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy.typing as npt

Array = npt.NDArray[Any]
Feed = dict[str, Array]
Runner = Callable[[Feed], Sequence[Array]]
# Gives a runner for one client thread. Runners share the loaded model as far as the engine allows.
Clients = Callable[[], Runner]


@dataclass
class Settings:
    graph: str
    parameters: str
    onnx: str
    threads: int | None  # None is the engine's default.
    fixed_shapes: dict[str, list[int]] | None


def oarlock(
    settings: Settings, device: str = "cpu", options: dict[str, bool] | None = None
) -> Clients:
    import oarlock

    session = oarlock.Session(settings.graph, device, settings.threads, options=options)
    return lambda: lambda feed: list(session.run(feed).values())


def onednn(settings: Settings) -> Clients:
    return oarlock(settings, "onednn", {"onednn.assume_finite": True})


def _paddle_clients(settings: Settings, tuned: bool) -> Clients:
    from paddle import inference

    config = inference.Config(settings.graph, settings.parameters)
    config.disable_glog_info()
    config.switch_ir_optim(tuned)
    if tuned:
        config.enable_mkldnn()
        config.set_mkldnn_cache_capacity(10)
    else:
        config.disable_mkldnn()
    if settings.threads:
        config.set_cpu_math_library_num_threads(settings.threads)
    first = inference.create_predictor(config)
    unused = [first]

    def client() -> Runner:
        predictor = unused.pop() if unused else first.clone()
        outputs = predictor.get_output_names()

        def run(feed: Feed) -> list[Array]:
            for name, array in feed.items():
                predictor.get_input_handle(name).copy_from_cpu(array)
            predictor.run()
            return [predictor.get_output_handle(name).copy_to_cpu() for name in outputs]

        return run

    return client


def paddle(settings: Settings) -> Clients:
    return _paddle_clients(settings, tuned=True)


def plain_paddle(settings: Settings) -> Clients:
    """Paddle without oneDNN and fusion: the judge of the others' outputs."""
    return _paddle_clients(settings, tuned=False)


def onnxruntime(settings: Settings) -> Clients:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = settings.threads or 0
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(settings.onnx, options, ["CPUExecutionProvider"])
    return lambda: lambda feed: session.run(None, feed)


def openvino(settings: Settings) -> Clients:
    import openvino

    core = openvino.Core()
    model = core.read_model(settings.onnx if settings.graph.endswith(".json") else settings.graph)
    if settings.fixed_shapes:
        model.reshape(settings.fixed_shapes)
    # Without the precision hint it computes in bfloat16 where the CPU has it.
    config: dict[str, str | int] = {"INFERENCE_PRECISION_HINT": "f32"}
    if settings.threads:
        config |= {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": settings.threads}
    compiled = core.compile_model(model, "CPU", config)

    def client() -> Runner:
        request = compiled.create_infer_request()
        return lambda feed: request.infer(feed, share_inputs=True, share_outputs=True).to_tuple()

    return client


LOADERS = {
    load.__name__: load for load in (oarlock, onednn, paddle, plain_paddle, onnxruntime, openvino)
}
