add_library(kill_at_rename MODULE kill_at_rename.c)
set_target_properties(kill_at_rename PROPERTIES
  PREFIX "" C_EXTENSIONS ON LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
