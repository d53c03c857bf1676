# The core exports only the application API, so its self-contained parts are compiled in.
set(runtime ${PROJECT_SOURCE_DIR}/runtime)
find_package(TBB REQUIRED)
oarlock_add_test(runtime_test oarlock::oarlock TBB::tbb)
target_include_directories(runtime_test PRIVATE ${runtime})
target_sources(runtime_test PRIVATE
  ${runtime}/exec/contention.cpp ${runtime}/exec/team.cpp
  ${runtime}/exec/thread_count.cpp ${runtime}/exec/workers.cpp)

set(folder ${CMAKE_CURRENT_BINARY_DIR}/plugins)
oarlock_add_plugin(mock_device SOURCES plugins/mock_device.c DIRECTORY ${folder})
target_compile_options(mock_device_plugin PRIVATE -pedantic)
oarlock_add_plugin(research SOURCES plugins/research.cpp DIRECTORY ${folder})
oarlock_add_plugin(faulty SOURCES plugins/faulty.c DIRECTORY ${folder})
