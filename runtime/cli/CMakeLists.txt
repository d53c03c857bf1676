find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(oarlock_cli_objects OBJECT ${sources})
target_link_libraries(oarlock_cli_objects PUBLIC
  oarlock::oarlock oarlock_conformance CLI11::CLI11 nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_compile_options(oarlock_cli_objects PRIVATE $<$<CONFIG:Release>:-Os>)

add_executable(oarlock_cli)
target_link_libraries(oarlock_cli PRIVATE oarlock_cli_objects)
set_target_properties(oarlock_cli PROPERTIES
  OUTPUT_NAME oarlock BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS oarlock_cli RUNTIME DESTINATION bin)

if(OARLOCK_PYTHON)
  # The same program, for Python to load beside the dialects that are written in it.
  add_library(oarlock_command MODULE)
  target_link_libraries(oarlock_command PRIVATE oarlock_cli_objects)
  set_target_properties(oarlock_command PROPERTIES BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN)
  install(TARGETS oarlock_command LIBRARY DESTINATION lib)
  add_dependencies(oarlock_cli oarlock_command)
endif()
