option(OARLOCK_CUDA "Build the cuda backend, if the toolkit is found" ON)
set(OARLOCK_CUDA_ARCHITECTURES "75;80;86;89;90;100;120" CACHE STRING
  "The compute capabilities that get machine code. The last also gets PTX, for later GPUs")
if(NOT OARLOCK_CUDA)
  message(STATUS "Leaving out the cuda backend: OARLOCK_CUDA is off")
  return()
endif()
find_package(CUDAToolkit 13 QUIET)
if(NOT CUDAToolkit_FOUND)
  message(NOTICE "Leaving out the cuda backend: it needs nvcc, from the CUDA toolkit 13 or later")
  return()
endif()
include(../gpu/Gpu.cmake)

set(command ${CMAKE_CXX_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -O2 -DNDEBUG
  --expt-relaxed-constexpr -ftz=true --compress-mode=size -Xcompiler=-fPIC,-fvisibility=hidden)
foreach(architecture IN LISTS OARLOCK_CUDA_ARCHITECTURES)
  list(APPEND command -gencode=arch=compute_${architecture},code=sm_${architecture})
endforeach()
list(GET OARLOCK_CUDA_ARCHITECTURES -1 newest)
list(APPEND command -gencode=arch=compute_${newest},code=compute_${newest})
set_property(GLOBAL PROPERTY GPU_cuda_COMMAND ${command})

# The runtime is linked in, so the backend needs nothing but the driver.
add_library(cuda_library INTERFACE)
target_link_libraries(cuda_library INTERFACE CUDA::cudart_static)
list(JOIN OARLOCK_CUDA_ARCHITECTURES ", sm_" names)
target_compile_definitions(cuda_library INTERFACE
  OARLOCK_GPU_RUNTIME_VERSION="${CUDAToolkit_VERSION_MAJOR}"
  OARLOCK_GPU_ARCHITECTURES="sm_${names} and later")

oarlock_gpu_runtime(cuda ${CMAKE_CURRENT_SOURCE_DIR} cuda_library)
oarlock_gpu_backend(cuda cuda cuda ON_DEMAND)
