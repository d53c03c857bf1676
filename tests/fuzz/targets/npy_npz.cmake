target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
if(TARGET fuzzers)
  find_package(ZLIB REQUIRED)
  add_dependencies(${target} oarlock_cli_objects)
  target_link_libraries(${target} PRIVATE ZLIB::ZLIB
    "$<FILTER:$<TARGET_OBJECTS:oarlock_cli_objects>,INCLUDE,/(array_files|npy|zip)\\.cpp>")
endif()
