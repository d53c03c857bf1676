# The tensor API, in a module of its own so that running a model does not load it.
set(declarations ${PROJECT_SOURCE_DIR}/runtime/api/include/oarlock/functions.hpp)
add_custom_command(OUTPUT functions.cpp
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/bind_functions.py
    ${declarations} functions.cpp
  DEPENDS bind_functions.py ${declarations})

pybind11_add_module(oarlock_python_eager NO_EXTRAS OPT_SIZE
  ../casters.cpp arguments.cpp capsules.cpp module.cpp tensor_type.cpp training.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/functions.cpp)
# Every call of an operator goes through these.
set_source_files_properties(arguments.cpp tensor_type.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_include_directories(oarlock_python_eager PRIVATE . ..)
add_to_package(oarlock_python_eager _eager)
