add_compile_options(-O1)  # Unoptimised kernels are too slow.

# The backend "planted": a vendor's runtime with a copy, and a kernel that has faults to choose.
function(add_planted_backend name vendor toolchain)
  oarlock_add_plugin(${name} SOURCES planted/plugin.cpp LIBRARIES gpu_${vendor}_runtime
    DIRECTORY ${PROJECT_BINARY_DIR}/lib/oarlock/testing)
  oarlock_gpu_device_code(${name}_plugin ${toolchain} ${CMAKE_CURRENT_SOURCE_DIR}/planted/mirror.cu)
  if(NOT name STREQUAL planted)
    set_target_properties(${name}_plugin PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

if(TARGET gpu_emulated_runtime)
  add_planted_backend(planted emulated emulated)
endif()
if(TARGET gpu_emulated_asan_flags)
  add_planted_backend(planted_asan emulated emulated_asan)
endif()
if(TARGET gpu_cuda_runtime)
  add_planted_backend(planted_cuda cuda cuda)
endif()
