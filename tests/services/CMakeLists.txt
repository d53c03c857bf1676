find_package(TBB REQUIRED)
oarlock_add_test(services_test oarlock::oarlock TBB::tbb)
target_compile_definitions(services_test PRIVATE DIGITS="${PROJECT_SOURCE_DIR}/examples/digits")
target_sources(services_test PRIVATE failing_allocations.cpp)
if(OARLOCK_SANITIZE STREQUAL address)
  set_source_files_properties(failing_allocations.cpp PROPERTIES
    COMPILE_DEFINITIONS OARLOCK_UNDER_ASAN)
endif()
# Its allocator must serve the plugins too.
set_target_properties(services_test PROPERTIES ENABLE_EXPORTS ON)

add_library(failing_writes MODULE failing_writes.c)
set_target_properties(failing_writes PROPERTIES
  PREFIX "" C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
