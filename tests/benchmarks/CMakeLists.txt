# The benchmark compiles these itself. Here they meet the build's warnings and the lint.
add_library(benchmark_helpers OBJECT ${PROJECT_SOURCE_DIR}/benchmarks/fma_peak.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(benchmark_helpers PRIVATE ${PROJECT_SOURCE_DIR}/benchmarks/hide_avx512.c)
endif()
