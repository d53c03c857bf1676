find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(oarlock_cli ${sources})
target_link_libraries(oarlock_cli PRIVATE
  oarlock::oarlock oarlock_conformance CLI11::CLI11 nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_compile_options(oarlock_cli PRIVATE $<$<CONFIG:Release>:-Os>)
set_target_properties(oarlock_cli PROPERTIES
  OUTPUT_NAME oarlock BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS oarlock_cli RUNTIME DESTINATION bin)
