# oarlock_embed_files(<target> <folder> <pattern>... [<folder> <pattern>...]...)
#
# Defines `std::string_view oarlock::embedded_file(std::string_view path)` in the target. It gives
# the text of a file by its path within its folder, or a null view. Folders are absolute paths. The
# texts need no relocation, so they cost nothing until they are read.
function(oarlock_embed_files target)
  foreach(argument IN LISTS ARGN)
    if(IS_ABSOLUTE ${argument})
      set(folder ${argument})
      continue()
    endif()
    file(GLOB files CONFIGURE_DEPENDS LIST_DIRECTORIES false RELATIVE ${folder} ${folder}/${argument})
    foreach(file IN LISTS files)
      string(REGEX REPLACE "[\\\"]" "\\\\\\0" quoted "${folder}/${file}")
      string(APPEND entries ".asciz \"${file}\"\n.incbin \"${quoted}\"\n.byte 0\n")
      list(APPEND paths ${folder}/${file})
    endforeach()
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded_files.cpp.in ${source} @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${paths}")
  target_sources(${target} PRIVATE ${source})
endfunction()
