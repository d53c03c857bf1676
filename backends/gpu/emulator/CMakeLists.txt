# For tests only. Nothing here is installed, or found unless it is loaded by its path.
set(folder ${PROJECT_BINARY_DIR}/lib/oarlock/testing)

add_library(emulated_runtime SHARED
  block.cpp machine.cpp memory.cpp memory_calls.cpp stream_calls.cpp)
target_include_directories(emulated_runtime PRIVATE ..)
# The sanitizers cannot follow its changes of stack.
set_source_files_properties(block.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
set_target_properties(emulated_runtime PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})

add_library(gpu_emulated_flags INTERFACE)
target_include_directories(gpu_emulated_flags INTERFACE ..)
# nvcc and hipcc let a kernel read floats as a Vector of them, and fuse multiplications with sums.
target_compile_options(gpu_emulated_flags INTERFACE -fno-strict-aliasing -ffp-contract=fast)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(gpu_emulated_flags INTERFACE -mavx2 -mfma)
endif()
oarlock_gpu_runtime(emulated ${CMAKE_CURRENT_SOURCE_DIR} emulated_runtime)
oarlock_gpu_backend(emulated emulated emulated DIRECTORY ${folder})

if(OARLOCK_SANITIZE)
  return()
endif()
# The same with instrumented kernels, for a process that has preloaded the sanitizer.
set(sanitize -fsanitize=address,alignment,bounds -fno-sanitize-recover=all)
add_library(gpu_emulated_asan_flags INTERFACE)
target_link_libraries(gpu_emulated_asan_flags INTERFACE gpu_emulated_flags)
target_compile_options(gpu_emulated_asan_flags INTERFACE -O1 -g1 ${sanitize})
target_link_libraries(gpu_emulated_asan_flags INTERFACE ${sanitize})
oarlock_gpu_backend(emulated_asan emulated emulated_asan DIRECTORY ${folder})
