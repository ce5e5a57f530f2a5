# Defines vct::vct (the shared library), vct::static and vct::command.

if(TARGET vct::vct)
    return()
endif()

get_filename_component(_vct_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(vct::vct SHARED IMPORTED)
set_target_properties(vct::vct PROPERTIES
    IMPORTED_LOCATION "${_vct_prefix}/lib/libvct.so.@VERSION@"
    IMPORTED_SONAME "@SONAME@"
    INTERFACE_INCLUDE_DIRECTORIES "${_vct_prefix}/include")

add_library(vct::static STATIC IMPORTED)
set_target_properties(vct::static PROPERTIES
    IMPORTED_LOCATION "${_vct_prefix}/lib/libvct.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_vct_prefix}/include"
    INTERFACE_LINK_LIBRARIES "m;pthread;dl")

add_executable(vct::command IMPORTED)
set_target_properties(vct::command PROPERTIES IMPORTED_LOCATION "${_vct_prefix}/bin/vct")

unset(_vct_prefix)
