# The tests build the example against an install. This build is for warnings and the lint.
oarlock_add_plugin(softsign SOURCES ${PROJECT_SOURCE_DIR}/sdk/examples/emit_cpp/softsign.cpp
  DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
