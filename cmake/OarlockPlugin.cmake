# oarlock_add_plugin(<name> [SOURCES <file>...] [LIBRARIES <target>...] [DIRECTORY <folder>]
#                    [ON_DEMAND])
#
# Builds <name>.so as the target <name>_plugin. It sees only the SDK and exports one symbol.
# Without SOURCES it takes every .c and .cpp file under the current folder. With DIRECTORY it is
# written there, away from the plugins that the core finds by itself, and is not installed. With
# ON_DEMAND it goes to ../backends, for another plugin to announce, and can be installed alone as
# the component <name>.
function(oarlock_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ON_DEMAND" "DIRECTORY" "SOURCES;LIBRARIES")
  if(NOT arg_SOURCES)
    file(GLOB_RECURSE arg_SOURCES CONFIGURE_DEPENDS *.c *.cpp)
    # A build folder inside the project holds sources of CMake's own.
    list(FILTER arg_SOURCES EXCLUDE REGEX /CMakeFiles/)
  endif()
  set(target ${name}_plugin)
  add_library(${target} MODULE ${arg_SOURCES})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE oarlock::sdk ${arg_LIBRARIES})
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map LINKER:--as-needed)
  if(NOT arg_DIRECTORY)
    set(subdir ${OARLOCK_PLUGIN_SUBDIR})
    set(component "")
    if(arg_ON_DEMAND)
      cmake_path(REPLACE_FILENAME subdir backends)
      set(component COMPONENT ${name})
    endif()
    set(arg_DIRECTORY ${PROJECT_BINARY_DIR}/${subdir})
    install(TARGETS ${target} LIBRARY DESTINATION ${subdir} ${component})
  endif()
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${arg_DIRECTORY})
endfunction()
