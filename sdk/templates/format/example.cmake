# The example reads, and is written back as it was.
set(copy ${PROJECT_BINARY_DIR}/copy.@NAME@)
add_test(NAME example COMMAND oarlock::command convert example.@NAME@ ${copy})
add_test(NAME round_trip
  COMMAND ${CMAKE_COMMAND} -E compare_files ${PROJECT_SOURCE_DIR}/example.@NAME@ ${copy})
set_tests_properties(round_trip PROPERTIES DEPENDS example)
