# Part of the `oarlock` command. Unlike the rest of sdk/, it is a client of the application API.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(oarlock_conformance STATIC ${sources})
target_include_directories(oarlock_conformance INTERFACE ..)
target_link_libraries(oarlock_conformance PUBLIC oarlock::oarlock)
target_compile_options(oarlock_conformance PRIVATE $<$<CONFIG:Release>:-Os>)
