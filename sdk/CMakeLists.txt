add_library(oarlock_sdk INTERFACE)
add_library(oarlock::sdk ALIAS oarlock_sdk)
target_include_directories(oarlock_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
install(DIRECTORY include/oarlock DESTINATION include)
