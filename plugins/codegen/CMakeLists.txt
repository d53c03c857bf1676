include(${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oarlock_add_plugin(codegen SOURCES ${sources})
target_compile_definitions(codegen_plugin PRIVATE OARLOCK_VERSION="${PROJECT_VERSION}")
# Every process loads it, and few use it.
target_compile_options(codegen_plugin PRIVATE $<$<CONFIG:Release>:-Os>)
oarlock_embed_files(codegen_plugin
  ${CMAKE_CURRENT_SOURCE_DIR}/project *.in standalone/*
  ${PROJECT_SOURCE_DIR}/sdk/include oarlock/*.h oarlock/sdk/*.hpp)

if(OARLOCK_TESTS)
  # Only generated projects link these. Building them here gives them warnings and lint.
  file(GLOB copied_sources CONFIGURE_DEPENDS project/standalone/*.cpp)
  add_library(codegen_standalone OBJECT ${copied_sources})
  target_include_directories(codegen_standalone PRIVATE project)
  target_link_libraries(codegen_standalone PRIVATE oarlock::sdk)
endif()
