option(OARLOCK_ONEDNN "Build the onednn backend, if oneDNN is found" ON)
if(NOT OARLOCK_ONEDNN)
  message(STATUS "Leaving out the onednn backend: OARLOCK_ONEDNN is off")
  return()
endif()
# Found first, so that oneDNN's package does not pick another TBB that lies beside it.
find_package(TBB REQUIRED)
find_package(dnnl 3 CONFIG QUIET)
if(NOT dnnl_FOUND OR NOT DNNL_CPU_RUNTIME STREQUAL "TBB")
  message(STATUS "Leaving out the onednn backend: it needs oneDNN 3 built for TBB (set dnnl_ROOT)")
  return()
endif()

oarlock_add_plugin(onednn LIBRARIES DNNL::dnnl TBB::tbb ON_DEMAND)
set_source_files_properties(windows.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
# Intel's build finds its compiler's libraries only through an RPATH, which unlike a RUNPATH is
# inherited. TBB is in the process by then, so the one beside them stays unused.
target_link_options(onednn_plugin PRIVATE
  LINKER:--disable-new-dtags LINKER:-rpath,$<TARGET_FILE_DIR:DNNL::dnnl>)
set_target_properties(onednn_plugin PROPERTIES SKIP_BUILD_RPATH ON)
