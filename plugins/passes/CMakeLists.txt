oarlock_add_plugin(passes)
# The loops over weights run at every load, and -O2 alone would leave them scalar.
set_source_files_properties(fold_affine.cpp merge_branches.cpp PROPERTIES COMPILE_OPTIONS -O3)
