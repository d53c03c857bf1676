oarlock_add_plugin(probe DIRECTORY ${PROJECT_BINARY_DIR}/tests/probe)
