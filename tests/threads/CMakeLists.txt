set(folder ${CMAKE_CURRENT_BINARY_DIR}/plugins)
oarlock_add_plugin(racy SOURCES racy.cpp DIRECTORY ${folder})
oarlock_add_plugin(fixed_shapes SOURCES fixed_shapes.cpp DIRECTORY ${folder})

oarlock_add_test(threads_test oarlock::oarlock)
target_compile_definitions(threads_test PRIVATE
  DIGITS_MODEL="${PROJECT_SOURCE_DIR}/examples/digits/model" PLUGINS="${folder}")
add_dependencies(threads_test racy_plugin fixed_shapes_plugin)

if(OARLOCK_PYTHON)
  add_library(worst_schedule MODULE worst_schedule.cpp)
  target_link_libraries(worst_schedule PRIVATE oarlock::oarlock)
  set_target_properties(worst_schedule PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

# All that test_thread_sanitizer.py needs.
add_custom_target(threaded)
add_dependencies(threaded threads_test probe_plugin)
foreach(target IN ITEMS oarlock_python worst_schedule cpu_plugin reference_plugin tensor_plugin
    paddle_plugin quant_plugin passes_plugin pdmodel_plugin pir_json_plugin pdiparams_plugin
    paddle_parameters_plugin)
  if(TARGET ${target})
    add_dependencies(threaded ${target})
  endif()
endforeach()
