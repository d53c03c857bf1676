# What find_package(oarlock) gives:
#
#   oarlock::sdk        The headers, for plugins, which never link the core.
#   oarlock::oarlock    The library, for applications.
#   oarlock::command    The `oarlock` command.
#   oarlock_add_plugin  See OarlockPlugin.cmake.
#
# Every path follows from this file's own, so a build tree, an install and a wheel all share it.
if(CMAKE_VERSION VERSION_LESS 3.20)
  set(oarlock_FOUND FALSE)
  set(oarlock_NOT_FOUND_MESSAGE "oarlock needs CMake 3.20 or later")
  return()
endif()

if(NOT TARGET oarlock::sdk)
  get_filename_component(_oarlock_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

  add_library(oarlock::sdk INTERFACE IMPORTED)
  set_target_properties(oarlock::sdk PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_oarlock_prefix}/include"
    INTERFACE_COMPILE_FEATURES "c_std_99;cxx_std_20")

  add_library(oarlock::oarlock SHARED IMPORTED)
  set_target_properties(oarlock::oarlock PROPERTIES
    IMPORTED_LOCATION "${_oarlock_prefix}/lib/liboarlock.so"
    INTERFACE_LINK_LIBRARIES oarlock::sdk)

  add_executable(oarlock::command IMPORTED)
  set_target_properties(oarlock::command PROPERTIES
    IMPORTED_LOCATION "${_oarlock_prefix}/bin/oarlock")

  unset(_oarlock_prefix)
endif()

set(OARLOCK_PLUGIN_SUBDIR lib/oarlock/plugins)
include("${CMAKE_CURRENT_LIST_DIR}/OarlockPlugin.cmake")
