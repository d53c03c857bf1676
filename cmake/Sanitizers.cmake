# Builds that check themselves as they run. They need Clang.
set(OARLOCK_SANITIZE "" CACHE STRING
  "`address` (with UBSan, and coverage for the fuzzers) or `thread`")
if(NOT OARLOCK_SANITIZE)
  return()
endif()

if(OARLOCK_SANITIZE STREQUAL address)
  # vptr takes a plugin's hidden copy of a type for another type.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)

  # A fuzzer learns from the code that decides, and is only slowed by the loops that compute.
  set(name $<TARGET_PROPERTY:NAME>)
  set(deciding oarlock oarlock_cli_objects)
  file(GLOB plugins RELATIVE ${PROJECT_SOURCE_DIR} dialects/* plugins/*)
  list(TRANSFORM plugins REPLACE ".*/(.*)" "\\1_plugin")
  list(APPEND deciding ${plugins})
  add_compile_options(
    "$<$<IN_LIST:${name},${deciding}>:-fsanitize=fuzzer-no-link>"
    "$<$<IN_LIST:${name},cpu_plugin;reference_plugin>:-fsanitize-coverage=inline-8bit-counters,pc-table>")
elseif(OARLOCK_SANITIZE STREQUAL thread)
  set(sanitizers -fsanitize=thread)
  add_compile_definitions(OARLOCK_THREAD_SANITIZER)
  add_compile_options(-fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/uninstrumented.txt)
else()
  message(FATAL_ERROR "OARLOCK_SANITIZE is '${OARLOCK_SANITIZE}', not address or thread")
endif()

add_compile_options(${sanitizers} -O1 -gline-tables-only -fno-omit-frame-pointer)
# Python is not instrumented, so the runtime must be a library that it can preload.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=lib/linux
  OUTPUT_VARIABLE runtime_folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
add_link_options(${sanitizers} -shared-libsan LINKER:-rpath,${runtime_folder})
