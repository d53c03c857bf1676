oarlock_add_plugin(onnx)

# Lowerings run once for each model, so they are built small.
target_compile_options(onnx_plugin PRIVATE -Os)
