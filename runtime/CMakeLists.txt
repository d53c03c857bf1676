find_package(Boost 1.81 REQUIRED)
find_package(spdlog REQUIRED)
find_package(TBB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS ir/*.cpp plugin/*.cpp exec/*.cpp api/*.cpp
  api/eager/*.cpp api/functions/*.cpp api/viz/*.cpp)
add_library(oarlock SHARED ${sources})
add_library(oarlock::oarlock ALIAS oarlock)
target_include_directories(oarlock PUBLIC api/include PRIVATE .)
target_compile_definitions(oarlock PRIVATE BOOST_DLL_USE_STD_FS OARLOCK_VERSION="${PROJECT_VERSION}")
target_link_libraries(oarlock
  PUBLIC oarlock::sdk
  PRIVATE Boost::headers spdlog::spdlog TBB::tbb ${CMAKE_DL_LIBS})
target_link_options(oarlock PRIVATE LINKER:--no-undefined LINKER:--as-needed
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
# Without a RUNPATH it would inherit the RPATH of a conda Python, and so another TBB.
set_target_properties(oarlock PROPERTIES INSTALL_RPATH $ORIGIN BUILD_RPATH $ORIGIN)

install(TARGETS oarlock LIBRARY DESTINATION lib)
install(DIRECTORY api/include/oarlock DESTINATION include)

add_subdirectory(cli)
