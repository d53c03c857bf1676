oarlock_add_plugin(reference)
# A fused multiply-add would round resize's coordinates differently from one processor to another.
target_compile_options(reference_plugin PRIVATE -ffp-contract=off)
