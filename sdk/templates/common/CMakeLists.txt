cmake_minimum_required(VERSION 3.20)
project(@NAME@ LANGUAGES CXX)

# Unless oarlock_DIR or CMAKE_PREFIX_PATH says otherwise, the oarlock command tells where its SDK is.
# pip hides the installed packages from a build through these two variables.
get_filename_component(python_scripts "${Python_EXECUTABLE}" DIRECTORY)
find_program(OARLOCK_COMMAND oarlock HINTS ${python_scripts})
execute_process(
  COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=PYTHONNOUSERSITE
    ${OARLOCK_COMMAND} paths cmake
  OUTPUT_VARIABLE sdk_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(oarlock REQUIRED HINTS ${sdk_folder})

oarlock_add_plugin(@NAME@ SOURCES plugin.cpp)

enable_testing()
add_test(NAME conformance COMMAND oarlock::command conform $<TARGET_FILE:@NAME@_plugin>)
include(example.cmake)
set_tests_properties(example PROPERTIES
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  ENVIRONMENT OARLOCK_PLUGIN_PATH=$<TARGET_FILE:@NAME@_plugin>)
