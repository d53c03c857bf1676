# A fuzzer for each file of targets/. Other builds only compile them, which the lint needs.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fuzz_harness OBJECT ${sources})
target_include_directories(fuzz_harness PUBLIC .)
target_link_libraries(fuzz_harness PUBLIC oarlock::oarlock)

file(GLOB plugins RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/dialects/* ${PROJECT_SOURCE_DIR}/plugins/*)
list(TRANSFORM plugins REPLACE ".*/(.*)" "\\1_plugin")
if(OARLOCK_SANITIZE STREQUAL address)
  # The mutators are in the fuzzers' inner loop.
  target_compile_options(fuzz_harness PRIVATE -O1)
  add_custom_target(fuzzers)
endif()

file(GLOB sources CONFIGURE_DEPENDS targets/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(target fuzz_${name})
  if(TARGET fuzzers)
    add_executable(${target} ${source})
    # Clang would link libstdc++ ahead of ASan's runtime, which must come first.
    target_link_options(${target} PRIVATE -fsanitize=fuzzer -nostdlib++)
    target_link_libraries(${target} PRIVATE stdc++)
    # The plugins call its coverage hooks and its operator new.
    set_target_properties(${target} PROPERTIES
      ENABLE_EXPORTS ON OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
      BUILD_RPATH_USE_ORIGIN ON)
    add_dependencies(${target} ${plugins} cpu_plugin reference_plugin)
    add_dependencies(fuzzers ${target})
  else()
    add_library(${target} OBJECT ${source})
  endif()
  target_link_libraries(${target} PRIVATE fuzz_harness)
  include(targets/${name}.cmake OPTIONAL)
endforeach()
