# What other projects build against. The build tree gets it too, so that it serves as an install.
include(CMakePackageConfigHelpers)

set(cmake_folder ${PROJECT_BINARY_DIR}/lib/cmake/oarlock)
foreach(file oarlockConfig.cmake OarlockPlugin.cmake plugin.map)
  configure_file(cmake/${file} ${cmake_folder}/${file} COPYONLY)
endforeach()
write_basic_package_version_file(${cmake_folder}/oarlockConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
foreach(module oarlock oarlock-sdk)
  configure_file(cmake/${module}.pc.in lib/pkgconfig/${module}.pc @ONLY)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cmake ${PROJECT_BINARY_DIR}/lib/pkgconfig
  DESTINATION lib)
install(DIRECTORY sdk/examples sdk/templates DESTINATION share/oarlock)

function(link_into_build_tree folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(GLOB entries CONFIGURE_DEPENDS ${ARGN})
  foreach(entry IN LISTS entries)
    cmake_path(GET entry FILENAME name)
    file(CREATE_LINK ${entry} ${PROJECT_BINARY_DIR}/${folder}/${name} SYMBOLIC)
  endforeach()
endfunction()
link_into_build_tree(include/oarlock sdk/include/oarlock/* runtime/api/include/oarlock/*)
link_into_build_tree(share/oarlock sdk/examples sdk/templates)
