option(OARLOCK_HIP "Build the hip backend, if hipcc is found" ON)
set(OARLOCK_HIP_ARCHITECTURES "gfx90a;gfx1030" CACHE STRING "The AMD GPUs that get machine code")
if(NOT OARLOCK_HIP)
  message(STATUS "Leaving out the hip backend: OARLOCK_HIP is off")
  return()
endif()
# CMake's own HIP language does not know Debian's layout.
find_program(HIPCC hipcc PATHS /opt/rocm/bin)
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h PATHS /opt/rocm/include)
find_library(HIP_LIBRARY amdhip64 PATHS /opt/rocm/lib)
find_library(HSA_LIBRARY hsa-runtime64 PATHS /opt/rocm/lib)
if(NOT (HIPCC AND HIP_INCLUDE_DIR AND HIP_LIBRARY AND HSA_LIBRARY))
  message(NOTICE "Leaving out the hip backend: it needs hipcc, libamdhip64 and libhsa-runtime64")
  return()
endif()
include(../gpu/Gpu.cmake)

# Without HIP_PLATFORM, hipcc hands the work to an nvcc that it finds.
list(TRANSFORM OARLOCK_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
set_property(GLOBAL PROPERTY GPU_hip_COMMAND
  ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${HIPCC} -std=c++20 -O2 -DNDEBUG ${architectures}
  -fgpu-flush-denormals-to-zero -fPIC -fvisibility=hidden -Wno-pass-failed)

add_library(hip_library INTERFACE)
target_include_directories(hip_library SYSTEM INTERFACE ${HIP_INCLUDE_DIR})
target_link_libraries(hip_library INTERFACE ${HIP_LIBRARY} ${HSA_LIBRARY})
list(JOIN OARLOCK_HIP_ARCHITECTURES ", " names)
target_compile_definitions(hip_library INTERFACE
  __HIP_PLATFORM_AMD__ OARLOCK_GPU_ARCHITECTURES="${names}")

oarlock_gpu_runtime(hip ${CMAKE_CURRENT_SOURCE_DIR} hip_library)
oarlock_gpu_backend(hip hip hip ON_DEMAND)
