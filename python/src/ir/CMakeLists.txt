# A module of its own, so that running a model does not load it.
pybind11_add_module(oarlock_python_ir NO_EXTRAS OPT_SIZE
  callback.cpp definitions.cpp graph.cpp module.cpp)
add_to_package(oarlock_python_ir _ir)
