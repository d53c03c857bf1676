"""The switches of `Config` that tune Paddle's engines, and so change nothing here."""

from collections.abc import Callable


def _ignored(self: object, *arguments: object, **keywords: object) -> None:
    """Accepted and ignored."""


def _sets(name: str, value: bool = True) -> Callable[..., None]:
    def switch(self: "Switches", *arguments: object, **keywords: object) -> None:
        self._switches[name] = value

    return switch


def _takes(name: str) -> Callable[..., None]:
    def switch(self: "Switches", x: bool = True) -> None:
        self._switches[name] = bool(x)

    return switch


def _reads(name: str, default: bool = False) -> Callable[..., bool]:
    return lambda self: self._switches.get(name, default)


class PassBuilder:
    """Paddle's list of passes, none of which oarlock has."""

    append_pass = append_analysis_pass = insert_pass = delete_pass = set_passes = _ignored
    turn_on_debug = _ignored

    def all_passes(self) -> list[str]:
        return []

    analysis_passes = all_passes

    def debug_string(self) -> str:
        return ""


class Switches:
    """Scripts branch on the getters, so each gives back what its switch was told."""

    def __init__(self) -> None:
        self._switches: dict[str, bool] = {}

    def pass_builder(self) -> PassBuilder:
        return PassBuilder()

    # Passes and executors.
    switch_ir_optim, ir_optim = _takes("ir_optim"), _reads("ir_optim", True)
    enable_new_ir, new_ir_enabled = _takes("new_ir"), _reads("new_ir")
    switch_specify_input_names, specify_input_name = _takes("names"), _reads("names")
    use_feed_fetch_ops_enabled = _reads("feed_fetch")
    switch_use_feed_fetch_ops = _takes("feed_fetch")
    delete_pass = enable_custom_passes = set_optimization_level = switch_ir_debug = _ignored
    enable_new_executor = enable_memory_optim = enable_cinn = _ignored
    set_optim_cache_dir = enable_save_optim_model = use_optimized_model = _ignored

    # Logs.
    disable_glog_info, glog_info_disabled = _sets("quiet"), _reads("quiet")
    enable_profile = _ignored

    # oneDNN, under both of its names.
    enable_onednn = enable_mkldnn = _sets("onednn")
    disable_onednn = disable_mkldnn = _sets("onednn", False)
    onednn_enabled = mkldnn_enabled = _reads("onednn", True)
    enable_onednn_int8 = enable_mkldnn_int8 = _sets("int8")
    onednn_int8_enabled = mkldnn_int8_enabled = _reads("int8")
    enable_onednn_bfloat16 = enable_mkldnn_bfloat16 = set_bfloat16_op = _ignored
    set_onednn_cache_capacity = set_mkldnn_cache_capacity = _ignored
    disable_onednn_fc_passes = disable_mkldnn_fc_passes = set_onednn_op = set_mkldnn_op = _ignored

    # Other engines that Paddle hands a model to.
    enable_onnxruntime, disable_onnxruntime = _sets("onnxruntime"), _sets("onnxruntime", False)
    onnxruntime_enabled = _reads("onnxruntime")
    enable_openvino_engine, openvino_engine_enabled = _sets("openvino"), _reads("openvino")
    enable_lite_engine, lite_engine_enabled = _sets("lite"), _reads("lite")
    enable_ort_optimization = _ignored

    # TensorRT.
    enable_tensorrt_engine, tensorrt_engine_enabled = _sets("tensorrt"), _reads("tensorrt")
    enable_tensorrt_dla, tensorrt_dla_enabled = _sets("dla"), _reads("dla")
    enable_tensorrt_inspector, tensorrt_inspector_enabled = _sets("inspect"), _reads("inspect")
    enable_tensorrt_varseqlen, tensorrt_varseqlen_enabled = _sets("varlen"), _reads("varlen")
    enable_tensorrt_explicit_quantization = _sets("explicit")
    tensorrt_explicit_quantization_enabled = _reads("explicit")
    set_trt_dynamic_shape_info, tensorrt_dynamic_shape_enabled = _sets("shapes"), _reads("shapes")
    enable_tuned_tensorrt_dynamic_shape = _sets("tuned")
    tuned_tensorrt_dynamic_shape = _reads("tuned")
    collect_shape_range_info, shape_range_info_collected = _sets("ranges"), _reads("ranges")
    enable_tensorrt_memory_optim = set_tensorrt_optimization_level = _ignored
    exp_disable_tensorrt_ops = exp_disable_tensorrt_subgraph = mark_trt_engine_outputs = _ignored
    exp_disable_tensorrt_dynamic_shape_ops = exp_specify_tensorrt_subgraph_precision = _ignored

    # Tuning of accelerators.
    exp_enable_mixed_precision_ops = exp_disable_mixed_precision_ops = _ignored
    enable_low_precision_io = exp_enable_use_cutlass = exp_sparse_conv_using_buffer = _ignored
    set_xpu_config = set_ipu_config = set_ipu_custom_info = load_ipu_config = _ignored
