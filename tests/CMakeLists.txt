find_package(doctest REQUIRED)
add_library(doctest_main OBJECT doctest_main.cpp)
target_link_libraries(doctest_main PUBLIC doctest::doctest)

# oarlock_add_test(<name> <library>...): a doctest program from the current folder's *_test.cpp.
function(oarlock_add_test name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE doctest_main ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# Test code is not worth the optimiser's time.
add_compile_options(-O0)

file(GLOB test_lists CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(test_list IN LISTS test_lists)
  cmake_path(GET test_list PARENT_PATH test_folder)
  add_subdirectory(${test_folder})
endforeach()
