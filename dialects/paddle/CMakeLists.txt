oarlock_add_plugin(paddle)

# Lowerings run once for each model, so they are built small.
file(GLOB lowerings CONFIGURE_DEPENDS lowering/*.cpp operators/*.cpp)
set_source_files_properties(${lowerings} PROPERTIES COMPILE_OPTIONS -Os)
