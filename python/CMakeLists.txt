find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import pybind11; print(pybind11.get_cmake_dir())"
  OUTPUT_VARIABLE pybind11_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(pybind11 3 CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/oarlock)

# Makes an extension module oarlock.<name>, in the build tree and in a wheel.
function(add_to_package target name)
  target_link_libraries(${target} PRIVATE oarlock::oarlock)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${package}
    BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN/lib)
  if(SKBUILD)
    install(TARGETS ${target} LIBRARY DESTINATION .)
  endif()
endfunction()

pybind11_add_module(oarlock_python NO_EXTRAS OPT_SIZE src/casters.cpp src/module.cpp)
add_to_package(oarlock_python _core)

add_subdirectory(src/eager)
add_subdirectory(src/ir)

# Links make the build tree's package look like an installed one, and follow edits without a build.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/oarlock oarlock/*)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/oarlock/${source} ${package}/${source} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../bin ${package}/bin SYMBOLIC)
