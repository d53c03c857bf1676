# A module of its own, so that running a model does not load it.
pybind11_add_module(oarlock_python_ir NO_EXTRAS OPT_SIZE
  callback.cpp definitions.cpp graph.cpp module.cpp)
target_link_libraries(oarlock_python_ir PRIVATE oarlock::oarlock)
set_target_properties(oarlock_python_ir PROPERTIES
  OUTPUT_NAME _ir LIBRARY_OUTPUT_DIRECTORY ${package}
  BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN/lib)
if(SKBUILD)
  install(TARGETS oarlock_python_ir LIBRARY DESTINATION .)
endif()
