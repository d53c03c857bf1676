# No plugin of its own: what cuda, hip and the emulated device share.
include(Gpu.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ops/*.cpp passes/*.cpp)
add_library(gpu_operators OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(gpu_operators PRIVATE .)
target_link_libraries(gpu_operators PRIVATE oarlock::sdk)

if(OARLOCK_TESTS)
  add_subdirectory(emulator)
else()
  add_subdirectory(emulator EXCLUDE_FROM_ALL)
endif()
