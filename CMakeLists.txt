cmake_minimum_required(VERSION 3.25)
project(oarlock VERSION 0.1.0 LANGUAGES C CXX)

option(OARLOCK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(OARLOCK_PYTHON "Build the Python package" ON)

include(cmake/Toolchain.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/OarlockPlugin.cmake)
include(cmake/Package.cmake)

add_subdirectory(sdk)
add_subdirectory(runtime)
add_subdirectory(sdk/conformance)

file(GLOB plugin_lists CONFIGURE_DEPENDS
  dialects/*/CMakeLists.txt plugins/*/CMakeLists.txt backends/*/CMakeLists.txt)
foreach(plugin_list IN LISTS plugin_lists)
  cmake_path(GET plugin_list PARENT_PATH plugin_folder)
  add_subdirectory(${plugin_folder})
endforeach()

if(OARLOCK_PYTHON)
  add_subdirectory(python)
endif()
if(OARLOCK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
