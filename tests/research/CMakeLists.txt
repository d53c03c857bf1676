# The tests build these examples against an install. This build is for warnings and the lint.
set(examples ${PROJECT_SOURCE_DIR}/sdk/examples)
foreach(name cost lowrank)
  oarlock_add_plugin(${name} SOURCES ${examples}/${name}/${name}.cpp
    DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
endforeach()
target_include_directories(lowrank_plugin PRIVATE ${examples}/cost)
