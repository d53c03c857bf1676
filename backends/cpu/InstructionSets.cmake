# The instruction sets that micro/ is compiled for. Generated projects include this file too.

# From the oldest to the newest, as in micro/isa.hpp. The linker keeps the first copy of an inline
# function that several objects define, and that must be one which every processor can run.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(isas baseline avx2 avx512)
  set(baseline_flags -mssse3)
  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mf16c)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512vl -mavx512dq -mavx512bw)
  set(baseline_target HWY_SSSE3)
  set(avx2_target HWY_AVX2)
  set(avx512_target HWY_AVX3)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(isas baseline)
  # Highway 1.0 marks its functions as needing this, and they inline nowhere else. Nothing here uses
  # a cryptographic instruction, so processors without them still run it.
  set(baseline_flags -march=armv8-a+crypto)
  set(baseline_target HWY_NEON)
else()
  set(isas "")
endif()

# Highway is used as headers only, for one instruction set at a time; micro/isa.hpp dispatches.
function(compile_for_isa target isa)
  target_compile_definitions(${target} PRIVATE
    HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES HWY_BASELINE_TARGETS=${${isa}_target})
  # Contraction would let two tile sizes round one expression differently.
  target_compile_options(${target} PRIVATE ${${isa}_flags} -ffp-contract=off)
endfunction()
