# Builds the shared GPU sources for a toolchain: cuda, hip, emulated or emulated_asan. A toolchain
# other than the host's sets the global property GPU_<toolchain>_COMMAND.
include_guard(GLOBAL)

# oarlock_gpu_device_code(<target> <toolchain> <file.cu>...): compiles the files into the target.
function(oarlock_gpu_device_code target toolchain)
  get_property(command GLOBAL PROPERTY GPU_${toolchain}_COMMAND)
  if(NOT command)
    add_library(${target}_device OBJECT EXCLUDE_FROM_ALL ${ARGN})
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
    target_link_libraries(${target}_device PRIVATE gpu_${toolchain}_flags)
    if(NOT toolchain STREQUAL emulated)
      set_target_properties(${target}_device PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
    target_link_libraries(${target} PRIVATE ${target}_device)
    return()
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target})
  file(MAKE_DIRECTORY ${folder})
  foreach(source IN LISTS ARGN)
    cmake_path(GET source STEM name)
    set(object ${folder}/${name}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
      COMMAND ${command} -I${CMAKE_CURRENT_FUNCTION_LIST_DIR} -MD -MF ${object}.d
        -c ${source} -o ${object}
      WORKING_DIRECTORY ${PROJECT_BINARY_DIR} COMMENT "Building ${toolchain} object ${name}.o")
    target_sources(${target} PRIVATE ${object})
  endforeach()
endfunction()

# oarlock_gpu_runtime(<vendor> <folder of vendor.hpp> <library>...)
#
# Makes gpu_<vendor>_runtime: devices, streams and memory over that vendor's calls.
function(oarlock_gpu_runtime vendor folder)
  set(gpu ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(GLOB sources CONFIGURE_DEPENDS ${gpu}/runtime/*.cpp)
  list(REMOVE_ITEM sources ${gpu}/runtime/plugin.cpp)
  set(target gpu_${vendor}_runtime)
  add_library(${target} STATIC EXCLUDE_FROM_ALL ${sources})
  target_include_directories(${target} PUBLIC ${gpu} ${folder})
  target_link_libraries(${target} PUBLIC oarlock::sdk ${ARGN})
  oarlock_gpu_device_code(${target} ${vendor} ${gpu}/runtime/probe.cu)

  add_library(${target}_vendor OBJECT EXCLUDE_FROM_ALL ${folder}/vendor.cpp)
  target_include_directories(${target}_vendor PRIVATE ${gpu} ${folder})
  target_link_libraries(${target}_vendor PRIVATE oarlock::sdk ${ARGN})
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_vendor>)
  # The lint reads the shared sources once.
  if(NOT vendor STREQUAL emulated)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

# oarlock_gpu_backend(<name> <vendor> <toolchain> <option of oarlock_add_plugin>...)
#
# Makes <name>_plugin: a vendor's runtime with every operator.
function(oarlock_gpu_backend name vendor toolchain)
  set(gpu ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${gpu}/device/*.cu)
  oarlock_add_plugin(${name} SOURCES ${gpu}/runtime/plugin.cpp
    LIBRARIES gpu_operators gpu_${vendor}_runtime ${ARGN})
  target_compile_definitions(${name}_plugin PRIVATE OARLOCK_GPU_PLUGIN_NAME="${name}")
  target_link_options(${name}_plugin PRIVATE LINKER:--no-undefined)
  oarlock_gpu_device_code(${name}_plugin ${toolchain} ${kernels})
  if(NOT name STREQUAL emulated)
    set_target_properties(${name}_plugin PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()
