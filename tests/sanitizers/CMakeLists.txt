add_executable(planted_errors planted_errors.cpp)
set_target_properties(planted_errors PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
